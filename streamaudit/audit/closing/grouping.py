"""The slow half of a close, which needs no lock: a cycle's events become ranked cases."""

import time
from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa
import sqlalchemy as sa

from streamaudit.audit.audit import Audit
from streamaudit.audit.calendar import Cycle
from streamaudit.audit.classify.doubts import Doubts
from streamaudit.audit.closing.draw import ranked
from streamaudit.audit.intake.filing import Filing, shelf
from streamaudit.store import tables
from streamaudit.store.archive import ArchivedFile
from streamaudit.store.ledger import KEPT_SEGMENTS, Ledger


@dataclass(frozen=True)
class Grouped:
    cycle: Cycle
    source: tuple[list[str], int]
    """What must still hold when the cycle is closed."""
    cases: pa.Table
    doubts: Doubts
    cases_file: ArchivedFile | None
    """None if every event is excluded."""
    directory: dict[str, ArchivedFile]
    directory_sizes: dict[str, int]
    seconds: float


def latest_closable(audit: Audit) -> datetime:
    """The end of the last cycle whose grace the clock has passed."""
    return audit.calendar.cycle_at(audit.clock() - audit.config.cycle.effective_grace).start


def open_cycles(audit: Audit, ledger: Ledger, until: datetime | None = None) -> list[Cycle]:
    """The cycles that have events, are not closed, and end by `until`."""
    cycle = tables.segments.c.cycle
    query = sa.select(cycle)
    if until:
        query = query.where(cycle < audit.calendar.cycle_at(until).number)
    if closed_until := ledger.closed_until():
        query = query.where(cycle >= audit.calendar.cycle_at(closed_until).number)
    numbers = ledger.select(query.distinct().order_by(cycle)).scalars()
    return [audit.calendar.cycle(number) for number in numbers]


def source_of(ledger: Ledger, cycle: Cycle) -> tuple[list[str], int]:
    segments = tables.segments.c
    audited = KEPT_SEGMENTS.where(
        segments.cycle == cycle.number, segments.filing != Filing.ATTACHED
    )
    return [s.name for s in ledger.select(audited.order_by(segments.seq))], ledger.sweeps()


def group_cycle(audit: Audit, ledger: Ledger, cycle: Cycle, *, keep_empty: bool = False) -> Grouped:
    started, archive = time.monotonic(), audit.state.archive
    source, classifier = source_of(ledger, cycle), audit.classifiers.current()
    cases, doubts = classifier.group(archive.parts(source[0], classifier.schema))
    is_kept = len(cases) or keep_empty
    return Grouped(
        cycle=cycle,
        source=source,
        cases=ranked(cases, audit.key, cycle, audit.engine),
        doubts=doubts,
        cases_file=archive.write(f"cases/{shelf(cycle)}", cases) if is_kept else None,
        directory=audit.classifiers.archived(classifier, archive) if is_kept else {},
        directory_sizes=classifier.directory.sizes,
        seconds=time.monotonic() - started,
    )
