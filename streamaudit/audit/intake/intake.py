"""Takes in batches of events, and commits them all or not at all."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import pyarrow as pa

from streamaudit.audit.audit import Audit
from streamaudit.audit.calendar import Cycle
from streamaudit.audit.intake.duplicates import not_stored, overlapping, without_repeats
from streamaudit.audit.intake.filing import (
    Filing,
    Segment,
    Stored,
    place_late_events,
    record_segments,
    time_span,
    write_segment,
)
from streamaudit.audit.intake.rejects import REJECT_SCHEMA, keep_rejects, reject_rows
from streamaudit.audit.intake.spool import Spool
from streamaudit.errors import StreamauditError
from streamaudit.formats.batch import EVENT_SCHEMA, Batch
from streamaudit.parallel import map_ahead
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

MAX_CYCLES_LATE = 7


@dataclass(frozen=True)
class Outcomes:
    """What became of the records. Late events are among the stored ones."""

    stored: int = 0
    duplicate: int = 0
    skipped: int = 0
    rejected: int = 0
    late: int = 0


class Intake:
    """Use it as `add` for each batch, then `file`, then `commit` inside a ledger transaction."""

    def __init__(self, audit: Audit, *, accept_late: bool) -> None:
        self._audit, self._accept_late = audit, accept_late
        self._seen: tuple[int, datetime | None, int] = (0, None, 0)
        self._filing_seconds = 0.0
        self._events: Spool[Cycle] = Spool(audit.state.scratch, EVENT_SCHEMA)
        self._rejects: Spool[None] = Spool(audit.state.scratch, REJECT_SCHEMA)
        self._segments: list[Segment] = []
        self._read = self._skipped = self._rejected = self.lookalikes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._events.close()
        self._rejects.close()

    @property
    def cycles(self) -> list[Cycle]:
        """Those in which the added events happened."""
        return sorted(self._events.keys())

    def add(self, batch: Batch) -> Batch:
        for cycle, events in self._audit.calendar.split(batch.events):
            self._events.add(cycle, events)
        if batch.rejects:
            rows = reject_rows(self._audit, "event", batch.rejects)
            self._rejects.add(None, pa.Table.from_pylist(rows, REJECT_SCHEMA))
        self._read += len(batch.events)
        self._skipped += batch.skipped
        self._rejected += len(batch.rejects)
        return batch

    def file(self, on_progress: Callable[[int, int], object] = lambda *_: None) -> None:
        """Write the new events as segments, and sync them. They do not count until `commit`."""
        self._audit.state.read_files(lambda ledger: self._file(ledger, on_progress))

    def discard(self) -> None:
        while self._segments:
            self._audit.state.archive.remove(self._segments.pop().file.name)

    def commit(self, ledger: Ledger) -> Outcomes:
        if not self._still_holds(ledger):
            ledger.allow_pauses(3 * self._filing_seconds)
            self.discard()
            self._file(ledger, lambda *_: None)
        record_segments(ledger, self._segments)
        if self._segments:
            ledger.advance("last_event_stored", self._audit.clock())
        for rejects in self._rejects.parts(None):
            for some in rejects.to_batches(10_000):
                keep_rejects(self._audit, ledger, some.to_pylist())
        stored = sum(segment.events for segment in self._segments)
        late = sum(s.events for s in self._segments if s.filing != Filing.ON_TIME)
        outcomes = Outcomes(stored, self._read - stored, self._skipped, self._rejected, late)
        ledger.count({f"event.{outcome}": count for outcome, count in vars(outcomes).items()})
        return outcomes

    def _file(self, ledger: Ledger, on_progress: Callable[[int, int], object]) -> None:
        started, closed_until, cycles = time.monotonic(), ledger.closed_until(), self.cycles
        first_open = self._audit.calendar.cycle_at(closed_until) if closed_until else None
        self._seen = ledger.last_seq(tables.segments), closed_until, ledger.sweeps()
        work = ((home, Stored.of(ledger, home.number)) for home in cycles)
        try:
            with closing(
                map_ahead(lambda each: self._file_cycle(*each, first_open), work)
            ) as filed:
                self.lookalikes = 0
                for done, lookalikes in enumerate(filed, 1):
                    self.lookalikes += lookalikes
                    on_progress(done, len(cycles))
            self._segments.sort(key=lambda segment: segment.home_cycle)
        except BaseException:
            self.discard()
            raise
        self._filing_seconds = time.monotonic() - started

    def _still_holds(self, ledger: Ledger) -> bool:
        """On a shared state, another process may have closed a cycle or stored the same event."""
        audit, (seq, *rest) = self._audit, self._seen
        if rest != [ledger.closed_until(), ledger.sweeps()]:
            return False
        for own in self._segments if seq != ledger.last_seq(tables.segments) else []:
            added = Stored.of(ledger, own.home_cycle, after=seq).segments
            if newer := overlapping(added, own.first_time, own.last_time):
                events = audit.state.archive.read([own.file.name], EVENT_SCHEMA)
                if len(not_stored(audit.state.archive, audit.engine, events, newer).events) < len(
                    events
                ):
                    return False
        return True

    def _file_cycle(self, home: Cycle, stored: Stored, first_open: Cycle | None) -> int:
        """Count the lookalikes. Several cycles are filed at once, each on a thread."""
        audit, archive, lookalikes = self._audit, self._audit.state.archive, 0
        for part in self._events.parts(home):
            own = [segment for segment in [*self._segments] if segment.home_cycle == home.number]
            events, span = without_repeats(audit.engine, part), time_span(part)
            events = not_stored(archive, audit.engine, events, overlapping(own, *span)).events
            unseen = not_stored(archive, audit.engine, events, overlapping(stored.segments, *span))
            events, lookalikes = unseen.events, lookalikes + unseen.lookalikes
            if not len(events):
                continue
            if first_open is None or home >= first_open:
                self._segments.append(write_segment(audit, home, home, Filing.ON_TIME, events))
                continue
            if not self._accept_late and home < audit.calendar.before(first_open, MAX_CYCLES_LATE):
                raise StreamauditError(
                    f"there are new events for the cycle of {audit.calendar.local(home.start)}, "
                    f"which is more than {MAX_CYCLES_LATE} cycles late: this state is closed up to "
                    f"{audit.calendar.local(first_open.start)}. Nothing was changed. Replay an "
                    "older export into a state of its own, or give --accept-late"
                )
            for filing, late in place_late_events(audit, stored, events):
                cycle = home if filing == Filing.ATTACHED else first_open
                if len(late):
                    self._segments.append(write_segment(audit, home, cycle, filing, late))
        return lookalikes
