"""Merges small segments, so that a trickle of events leaves few files."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from streamaudit.audit.audit import Audit
from streamaudit.audit.intake.filing import Filing, record_segments, write_segment
from streamaudit.formats.batch import EVENT_SCHEMA
from streamaudit.store import tables
from streamaudit.store.ledger import KEPT_SEGMENTS

SMALL_EVENTS = 100_000
_FAN_IN = 8

Segments = list[sa.Row[*tuple[Any, ...]]]


def merge_small_segments(audit: Audit) -> None:
    """A closed cycle's become one. An open cycle's merge by size, so that few are written twice."""
    segments = tables.segments.c
    with audit.state.read() as ledger:
        last, closed_until = ledger.last_seq(tables.segments), ledger.closed_until()
        first_open = audit.calendar.cycle_at(closed_until).number if closed_until else 0
        seen, was_open = ledger.fact("merged") or (0, 0)
        added = ledger.select(sa.select(segments.cycle).where(segments.seq > seen)).scalars().all()
        if len(added) < _FAN_IN and first_open == was_open:
            return
        small = KEPT_SEGMENTS.where(
            segments.cycle >= min([was_open, *added]), segments.events < SMALL_EVENTS
        )
        found = sorted(ledger.select(small), key=lambda segment: segment.seq)
    alike: dict[tuple[int, int, str, int], Segments] = defaultdict(list)
    for segment in found:
        size = segment.events.bit_length() // 3 if segment.cycle >= first_open else -1
        alike[segment.cycle, segment.home_cycle, segment.filing, size].append(segment)
    for (*_, size), some in alike.items():
        if len(some) >= (_FAN_IN if size >= 0 else 2):
            _merge(audit, some)
    with audit.state.write() as ledger:
        ledger.set_fact("merged", [last, first_open])


def _merge(audit: Audit, old: Sequence[Any]) -> None:
    """The journal shows the old files as erased, in the transaction that lists the new."""
    state, names = audit.state, [segment.name for segment in old]
    home, cycle = map(audit.calendar.cycle, (old[0].home_cycle, old[0].cycle))
    with state.read() as ledger:
        sweeps = ledger.sweeps()
    new = [
        write_segment(audit, home, cycle, Filing(old[0].filing), part.sort_by("time"))
        for part in state.archive.parts(names, EVENT_SCHEMA)
    ]
    with state.write() as ledger:
        rows = ledger.matching(sa.select(tables.files.c.name, tables.files.c.seq), names)
        is_current = ledger.kept_files(names) == set(names) and ledger.sweeps() == sweeps
        if is_current:
            ledger.erase([row.seq for row in rows], audit.clock())
            record_segments(ledger, new)
    for name in names if is_current else [segment.file.name for segment in new]:
        state.archive.remove(name)
