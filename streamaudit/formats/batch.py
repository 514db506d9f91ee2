"""What every reader produces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamaudit.errors import RecordError
from streamaudit.model import Event

Rows = NDArray[np.int64]

EVENT_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "time": pa.timestamp("us", "UTC"),
        "user": pa.string(),
        "patient": pa.string(),
        "type": pa.string(),
        "action": pa.string(),
        "break_glass": pa.bool_(),
        "attributes": pa.map_(pa.string(), pa.string()),  # sorted by key
    }
)


@dataclass(frozen=True)
class Place:
    """Where a record stands: a file and line, or a topic, partition and offset."""

    source: str
    line: int | None = None
    partition: int | None = None
    offset: int | None = None
    entry: int | None = None  # within a Bundle or array, from 1

    def at_entry(self, entry: int) -> "Place":
        return replace(self, entry=entry)

    def __str__(self) -> str:
        parts = [f"{name} {value}" for name, value in vars(self).items() if type(value) is int]
        return ", ".join([self.source, *parts])


@dataclass(frozen=True)
class Reject:
    place: Place
    reason: str
    detail: str
    record: bytes

    def __str__(self) -> str:
        """Safe to log: it leaves out the record."""
        return ": ".join(filter(None, [str(self.place), self.reason, self.detail]))


@dataclass(frozen=True)
class Record:
    """One record, parsed but not yet understood."""

    place: Place
    raw: bytes
    value: Any

    def reject(self, error: RecordError) -> Reject:
        return Reject(self.place, error.reason, error.detail, self.raw)


@dataclass(frozen=True)
class Batch:
    events: pa.Table = field(default_factory=EVENT_SCHEMA.empty_table)
    skipped: int = 0
    rejects: Sequence[Reject] = ()


def complete_batch(
    events: pa.Table,
    rows: Rows,
    others: Iterable[tuple[int, Record | Reject]],
    decode: Callable[[Any], list[Event]],
) -> Batch:
    """Add to the `events` decoded in bulk from `rows` the `others`, decoded one at a time.

    Events come out in the order of their rows. A record that decodes to no event is skipped.
    """
    decoded: list[dict[str, Any]] = []
    decoded_rows: list[int] = []
    rejects, skipped = [], 0
    for row, record in others:
        if isinstance(record, Reject):
            rejects.append(record)
            continue
        try:
            found = decode(record.value)
        except RecordError as error:
            rejects.append(record.reject(error))
            continue
        skipped += not found
        decoded += map(vars, found)
        decoded_rows += [row] * len(found)
    if decoded:
        order = np.argsort(np.append(rows, decoded_rows), kind="stable")
        events = pa.concat_tables([events, pa.Table.from_pylist(decoded, EVENT_SCHEMA)])
        events = events.take(order)
    return Batch(events, skipped, rejects)


def to_messages(events: pa.Table) -> Iterator[dict[str, Any]]:
    """Each row as an event message, ready for JSON."""
    times = pc.strftime(events["time"].cast(pa.timestamp("us")), "%Y-%m-%dT%H:%M:%SZ")
    events = events.set_column(1, "time", pc.replace_substring(times, ".000000Z", "Z"))
    for rows in events.to_batches(10_000):
        yield from rows.to_pylist(maps_as_pydicts="strict")
