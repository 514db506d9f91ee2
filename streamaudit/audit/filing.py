"""Decides, for events of one cycle, which are new and under which cycle each is filed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from streamaudit.audit.audit import Audit
from streamaudit.audit.calendar import Cycle
from streamaudit.audit.cases import CASE_SCHEMA
from streamaudit.audit.engine import Engine, numbered
from streamaudit.formats.batch import EVENT_SCHEMA
from streamaudit.store import tables
from streamaudit.store.archive import ArchivedFile
from streamaudit.store.ledger import Ledger
from streamaudit.times import from_micros


class Filing(StrEnum):
    ON_TIME = "on_time"
    ATTACHED = "attached"
    """Late, and shown with a case of its own closed cycle, which it does not change."""
    CARRIED = "carried"
    """Late, and audited with the earliest open cycle."""


@dataclass(frozen=True)
class Segment:
    """New events of one cycle, on disk but not yet in the ledger."""

    file: ArchivedFile
    events: int
    first_time: datetime
    last_time: datetime
    home_cycle: int
    cycle: int
    filing: Filing


_ALL_FIELDS = ", ".join(f'"{name}"' for name in EVENT_SCHEMA.names)
_QUICK_HASH = 'SELECT hash(id, time, "user", patient) FROM events'
_ALL_FIELDS_AGREE = " AND ".join(
    f'events."{name}" IS NOT DISTINCT FROM stored."{name}"' for name in EVENT_SCHEMA.names
)


def new_events(
    audit: Audit, ledger: Ledger, home: Cycle, events: pa.Table, unlisted: list[Segment]
) -> pa.Table:
    """Without duplicates: of each other, of what is stored, and of what is about to be.

    Duplicates agree in time, so only the segments that overlap in time are read.
    """
    first, last = time_span(events)
    segments = tables.segments.c
    overlapping = sa.select(segments.name).where(
        segments.home_cycle == home.number, segments.last_time >= first, segments.first_time <= last
    )
    names = [*ledger.select(overlapping).scalars()]
    names += [s.file.name for s in unlisted if s.last_time >= first and s.first_time <= last]

    events = without_repeats(audit.engine, events)
    for stored in audit.state.archive.parts(names, EVENT_SCHEMA):
        unseen = f'SELECT " row" FROM events ANTI JOIN stored ON {_ALL_FIELDS_AGREE}'
        events = _keep(events, audit.engine.query(unseen, events=numbered(events), stored=stored))
    return events


def place_late_events(
    audit: Audit, ledger: Ledger, home: Cycle, events: pa.Table
) -> Iterator[tuple[Filing, pa.Table]]:
    """An event is attached if its user and patient had a case of the same or an earlier type."""
    closed = sa.select(tables.cycles.c.cases_file).where(tables.cycles.c.number == home.number)
    cases = audit.state.archive.read([*ledger.select(closed).scalars()], CASE_SCHEMA)
    cases = cases.append_column(
        "rank", pc.index_in(cases["type"], pa.array(audit.config.type_names))
    )
    classifier = audit.classifiers.current()
    ranked = numbered(classifier.directory.crosswalk.apply(events))
    ranked = ranked.append_column("rank", classifier.ranks(events))
    for filing, join in ((Filing.ATTACHED, "SEMI"), (Filing.CARRIED, "ANTI")):
        rows = audit.engine.query(
            f"""SELECT " row" FROM events {join} JOIN cases ON cases."user" = events."user"
                AND cases.patient = events.patient AND cases.rank <= events.rank""",
            events=ranked,
            cases=cases,
        )
        yield filing, _keep(events, rows)


def write_segment(
    audit: Audit, home: Cycle, cycle: Cycle, filing: Filing, events: pa.Table
) -> Segment:
    file = audit.state.archive.write(f"events/{shelf(cycle)}", events)
    first, last = time_span(events)
    return Segment(file, len(events), first, last, home.number, cycle.number, filing)


def shelf(cycle: Cycle) -> str:
    return cycle.start.strftime("%Y-%m-%dT%H%M%SZ")


def time_span(events: pa.Table) -> tuple[datetime, datetime]:
    span = pc.min_max(events["time"].cast(pa.int64())).as_py()
    return from_micros(span["min"]), from_micros(span["max"])


def without_repeats(engine: Engine, events: pa.Table) -> pa.Table:
    """A quick hash finds the few suspects, and only those are compared field by field."""
    hashes = engine.query(_QUICK_HASH, events=events)[0].to_numpy()
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return events
    is_suspect = np.isin(hashes, repeated)
    firsts = f'SELECT min(" row") FROM suspects GROUP BY {_ALL_FIELDS}'
    rows = engine.query(firsts, suspects=numbered(events).filter(is_suspect))[0].to_numpy()
    is_suspect[rows] = False
    return events.filter(~is_suspect)


def _keep(events: pa.Table, rows: pa.Table) -> pa.Table:
    return events if len(rows) == len(events) else events.take(rows[" row"].sort())
