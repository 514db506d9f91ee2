"""Metrics on what comes in and goes out. They are cheap, and read at each scrape."""

from collections import Counter
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client.core import Metric

from streamaudit.audit.audit import Audit
from streamaudit.audit.feedback.answers import REFUSALS
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger
from streamaudit.stream.status import Status
from streamaudit.web.metrics.families import metric, timestamp

_OUTCOMES = {
    "event": ("stored", "duplicate", "skipped", "rejected"),
    "verdict": ("stored", "duplicate", "rejected"),
    "outside_report": ("stored", "duplicate", "rejected"),
    "answer": ("stored", "rejected"),
}


def flow_metrics(audit: Audit, ledger: Ledger, status: Status) -> Iterator[Metric]:
    counters = Counter(ledger.counters())
    records = {
        (kind, outcome): counters[f"{kind}.{outcome}"]
        for kind, outcomes in _OUTCOMES.items()
        for outcome in outcomes
    }
    yield metric("records_total", "Records by what became of them.", records, "kind", "outcome")
    refused = {(reason,): counters[f"answer.{reason}"] for reason in REFUSALS}
    yield metric("rejected_tokens_total", "Answers rejected for their token.", refused, "reason")
    yield metric("late_events_total", "New events for closed cycles.", counters["event.late"])
    backlog = ledger.select(sa.select(sa.func.count()).select_from(tables.outbox)).scalar_one()
    yield metric("outbox_messages", "Messages that Kafka has not acknowledged.", backlog)
    yield from _times(audit, ledger)
    gaps = ledger.select(sa.select(sa.func.count(tables.gaps.c.seq))).scalar_one()
    yield metric("gaps_total", "Stretches of a partition that went unread.", gaps)
    stale, jump = audit.classifiers.stale, status.clock.jump()
    yield metric("directory_stale", "1 while the directory's files cannot be read.", stale)
    yield metric("clock_jump_seconds", "How far the clock has jumped ahead.", jump.total_seconds())
    yield metric("ready", "1 if /-/ready answers 200.", status.is_ready())
    yield metric("assigned_partitions", "Partitions that this process reads.", status.partitions)
    yield metric("is_closer", "1 if it is this process's turn to close.", status.is_closer)
    yield metric("consumer_lag_records", "Records not yet read.", status.lag)


def _times(audit: Audit, ledger: Ledger) -> Iterator[Metric]:
    calendar, last = audit.calendar, ledger.last_cycle()
    open_from = ledger.closed_until()
    if not open_from and (
        first := ledger.select(sa.select(sa.func.min(tables.segments.c.cycle))).scalar()
    ):
        open_from = calendar.cycle(first).start
    due = (
        calendar.cycle_at(open_from).end + audit.config.cycle.effective_grace if open_from else None
    )
    last_gap = ledger.select(sa.select(sa.func.max(tables.gaps.c.noticed_at))).scalar()
    for name, meaning, time in (
        ("last_event", "When a new event was last stored", ledger.time("last_event_stored")),
        (
            "last_close",
            "When a cycle was last planned and drawn",
            last.closed_at if last else None,
        ),
        ("next_close", "When the earliest open cycle is due to close", due),
        ("last_gap", "When a gap was last noticed", last_gap),
    ):
        yield timestamp(name, meaning, time)
