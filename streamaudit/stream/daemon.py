"""The daemon's loop: read, commit, close what is due, publish."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaError, RetriableError

from streamaudit.audit.audit import Audit
from streamaudit.audit.close import (
    OVER_BUDGET,
    latest_closable,
    open_cycles,
    prepare_close,
    record_close,
)
from streamaudit.audit.intake import Intake
from streamaudit.audit.outside_reports import take_outside_reports
from streamaudit.audit.rejects import reject_messages
from streamaudit.audit.verdicts import UNKNOWN_INSPECTION, take_verdicts
from streamaudit.errors import ConfigError, StreamauditError
from streamaudit.formats.json_records import decode_json, parse
from streamaudit.formats.messages import M, Messages, Reading
from streamaudit.model import OutsideReport, Verdict
from streamaudit.store.ledger import Offsets
from streamaudit.stream.cluster import TIMEOUT_SECONDS, Cluster
from streamaudit.stream.consumer import Consumer, place_of
from streamaudit.stream.publisher import Publisher

log = logging.getLogger(__name__)

_SURVEY_SECONDS = 2
_LOGGED_REJECTS = 10  # for each commit


@dataclass
class Status:
    """What only the running daemon knows. The web server's threads read it."""

    last_contact: float | None = None
    lag: int = 0

    def is_ready(self) -> bool:
        contact = self.last_contact
        return contact is not None and time.monotonic() - contact < 3 * TIMEOUT_SECONDS


@dataclass(frozen=True)
class Cut:
    """The cycles that end by `until` may close once the input is read up to `ends`."""

    until: datetime
    ends: Offsets


class Daemon:
    def __init__(self, audit: Audit, consumer: Consumer, publisher: Publisher, status: Status):
        self._audit, self._consumer, self._publisher = audit, consumer, publisher
        self._status = status
        self._cut: Cut | None = None
        self._cut_until: datetime | None = None

    def run(self, stopping: Callable[[], bool]) -> None:
        while not stopping():
            try:
                self._step(stopping)
            except RetriableError as error:
                self._status.last_contact = None
                log.warning("Kafka is not answering (%s); trying again", type(error).__name__)
                time.sleep(1)
        self._commit()

    def _step(self, stopping: Callable[[], bool]) -> None:
        self._survey()
        self._consumer.poll()
        positions = self._consumer.positions()
        cut = self._cut
        if cut and all(positions[partition] >= end for partition, end in cut.ends.items()):
            self._commit()
            self._close(cut.until, stopping)
            self._cut = None
        elif self._consumer.uncommitted.is_due():
            self._commit()
        self._publisher.publish()

    def _survey(self) -> None:
        """Ask where the partitions end: for a cut if one is due, and otherwise now and then."""
        until = latest_closable(self._audit)  # the clock is read first, and the offsets after
        needs_cut = self._cut is None and until != self._cut_until
        contact = self._status.last_contact
        if not needs_cut and contact and time.monotonic() - contact < _SURVEY_SECONDS:
            return
        ends, positions = self._consumer.end_offsets(), self._consumer.positions()
        self._status.lag = sum(
            max(end - positions[partition], 0) for partition, end in ends.items()
        )
        self._status.last_contact = time.monotonic()
        if needs_cut:
            self._cut, self._cut_until = Cut(until, ends), until

    def _commit(self) -> None:
        audit, records = self._audit, self._consumer.uncommitted.records
        positions, reading = self._consumer.positions(), audit.reading()
        topic = audit.config.kafka.topic
        events = records.get(topic("events"), [])
        values = pa.array([record.value or b"" for record in events], pa.binary())
        batch = decode_json(values, lambda row: place_of(events[row]), reading, lines=False)
        verdicts = _messages(records.get(topic("verdicts"), []), Verdict, reading)
        reports = _messages(records.get(topic("outside_reports"), []), OutsideReport, reading)

        with Intake(audit) as intake:
            # 1. The events are on disk before the ledger lists them.
            intake.add(batch)
            intake.file(accept_late=True)
            # 2. One transaction holds the records and the offsets that cover them.
            with audit.state.write() as ledger:
                intake.commit(ledger)
                _, unknown = take_verdicts(audit, ledger, verdicts.accepted, "live")
                verdicts.rejects.extend(record.reject(UNKNOWN_INSPECTION) for record, _ in unknown)
                reject_messages(audit, ledger, "verdict", verdicts.rejects)
                take_outside_reports(audit, ledger, [report for _, report in reports.accepted])
                reject_messages(audit, ledger, "outside_report", reports.rejects)
                ledger.set_offsets(positions)
                if events and ledger.closed_until() is None:
                    self._cut_until = None  # a state's first events may be for cycles long due
        # 3. Kafka is told last.
        self._consumer.committed(positions)

        rejects = [*batch.rejects, *verdicts.rejects, *reports.rejects]
        for reject in rejects[:_LOGGED_REJECTS]:
            log.warning("rejected %s", reject)
        if len(rejects) > _LOGGED_REJECTS:
            log.warning("rejected %d more; see `export rejects`", len(rejects) - _LOGGED_REJECTS)

    def _close(self, until: datetime, stopping: Callable[[], bool]) -> None:
        audit = self._audit
        for cycle in open_cycles(audit, until):
            if stopping():
                return
            close = prepare_close(audit, cycle)
            with audit.state.write() as ledger:
                record_close(audit, ledger, close, publish=True)
            start = audit.calendar.local(cycle.start)
            counts = close.cases.total(), len(close.inspections)
            log.info("closed the cycle of %s: %d cases, %d inspections", start, *counts)
            for warning in [*close.doubts.warnings(), *[OVER_BUDGET] * close.over_budget]:
                log.warning("cycle of %s: %s", start, warning)
        with audit.state.write() as ledger:
            # Empty cycles close too, but not before a state's first case: it may be an old one.
            if (closed_until := ledger.closed_until()) and closed_until < until:
                ledger.close_until(until)


def _messages(records: list[ConsumerRecord], model: type[M], reading: Reading) -> Messages[M]:
    messages: Messages[M] = Messages()
    for record in records:
        for parsed in parse(record.value or b"", place_of(record)):
            messages.add(parsed, model, reading)
    return messages


@contextmanager
def connect_daemon(audit: Audit, status: Status) -> Iterator[Daemon]:
    settings = audit.config.kafka
    with audit.state.read() as ledger:
        if ledger.fact("simulated"):
            raise ConfigError(
                f"{audit.state.folder}: holds simulated verdicts, so it cannot be used for live "
                "work; give `run` a state of its own"
            )
        start = ledger.offsets()
    try:
        with ExitStack() as stack:
            cluster = stack.enter_context(closing(Cluster(settings)))
            cluster.create_missing_topics()
            topics = [settings.topic(kind) for kind in ("events", "verdicts", "outside_reports")]
            consumer = stack.enter_context(closing(Consumer(settings, cluster, topics, start)))
            publisher = stack.enter_context(closing(Publisher(settings, audit.state)))
            log.info("reading %s", ", ".join(topics))
            yield Daemon(audit, consumer, publisher, status)
    except KafkaError as error:
        raise StreamauditError(f"Kafka: {error}") from error
