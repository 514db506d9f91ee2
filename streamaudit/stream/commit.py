"""Makes what the consumer has received durable, exactly once."""

import logging

from streamaudit.audit.answers import reject_answers, take_answers
from streamaudit.audit.audit import Audit
from streamaudit.audit.intake import Intake
from streamaudit.audit.outside_reports import take_outside_reports
from streamaudit.audit.rejects import reject_messages
from streamaudit.audit.verdicts import take_verdicts
from streamaudit.formats.messages import Reading
from streamaudit.model import OutsideReport, Verdict
from streamaudit.store import tables
from streamaudit.stream.cluster import Cluster
from streamaudit.stream.consumer import Consumer
from streamaudit.stream.records import decode_answers, decode_events, decode_messages

log = logging.getLogger(__name__)

_LOGGED_REJECTS = 10


def commit(audit: Audit, cluster: Cluster, consumer: Consumer, reading: Reading) -> None:
    """If this fails, the process must end: only the ledger then knows what was committed."""
    received, topic = consumer.take(), audit.config.kafka.topic
    batch = decode_events(received.records[topic("events")], reading)
    verdicts = decode_messages(received.records[topic("verdicts")], Verdict, reading)
    reports = decode_messages(received.records[topic("outside_reports")], OutsideReport, reading)
    answers, unreadable = decode_answers(received.records[topic("answers")], reading)

    with Intake(audit) as intake:
        # 1. The events are on disk before the ledger lists them.
        intake.add(batch)
        intake.file(accept_late=True)
        # 2. One transaction holds the records, any gaps, and the offsets that cover them.
        with audit.state.write() as ledger:
            intake.commit(ledger)
            _, wrong = take_verdicts(audit, ledger, verdicts.accepted, "live")
            verdicts.rejects.extend(wrong)
            reject_messages(audit, ledger, "verdict", verdicts.rejects)
            take_outside_reports(audit, ledger, [report for _, report in reports.accepted])
            reject_messages(audit, ledger, "outside_report", reports.rejects)
            refused = reject_answers(
                audit, ledger, unreadable + take_answers(audit.key, ledger, answers)
            )
            ledger.add(
                tables.gaps, [vars(g) | {"noticed_at": audit.clock()} for g in received.gaps]
            )
            ledger.set_offsets(consumer.positions)
            ledger.set_fact("topic_ids", consumer.topic_ids)
    # 3. Kafka is told last.
    cluster.show_progress(consumer.positions)

    for gap in received.gaps:
        log.error("records may be lost: there is a gap in a topic", extra=vars(gap))
    rejects = [*batch.rejects, *verdicts.rejects, *reports.rejects, *refused]
    for reject in rejects[:_LOGGED_REJECTS]:
        details = {"place": str(reject.place), "reason": reject.reason, "detail": reject.detail}
        log.warning("rejected a record", extra=details)
    if len(rejects) > _LOGGED_REJECTS:
        log.warning("rejected more records", extra={"count": len(rejects) - _LOGGED_REJECTS})
