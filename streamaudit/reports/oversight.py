"""How the audit is running now: its feed, its backlog and its budget."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import sqlalchemy as sa

from streamaudit.audit.verdicts import standing_verdict
from streamaudit.mechanisms.loss import Counts, Floats
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger


@dataclass(frozen=True)
class Feed:
    last_stored: datetime | None
    latest_event: datetime | None
    records: Counter[str]
    """By outcome."""
    gaps: int


@dataclass(frozen=True)
class Workload:
    """By cycle, as in the assessment's history."""

    events: Floats
    spent: Floats
    pending: Floats


def feed(ledger: Ledger) -> Feed:
    counters = ledger.counters()
    return Feed(
        ledger.time("last_event_stored"),
        ledger.select(sa.select(sa.func.max(tables.segments.c.last_time))).scalar(),
        Counter(
            {k.removeprefix("event."): n for k, n in counters.items() if k.startswith("event.")}
        ),
        ledger.select(sa.select(sa.func.count(tables.gaps.c.seq))).scalar_one(),
    )


def workload(ledger: Ledger, numbers: Counts) -> Workload:
    cycles, plans, drawn = tables.cycles.c, tables.plans.c, tables.inspections.c
    queries = (
        sa.select(cycles.number, cycles.events),
        sa.select(plans.cycle, sa.func.sum(plans.quota * plans.cost)).group_by(plans.cycle),
        sa.select(drawn.cycle, sa.func.count())
        .where(standing_verdict().is_(None))
        .group_by(drawn.cycle),
    )
    totals = ({row[0]: row[1] for row in ledger.select(query)} for query in queries)
    return Workload(*(np.array([t.get(n, 0) for n in numbers.tolist()], float) for t in totals))
