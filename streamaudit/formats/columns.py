"""Decodes columns of text into events in bulk.

Only rows that are plainly right are accepted here. The rest go through the `Event` model, which
alone decides what is skipped or rejected, and a test holds the two ways equal.
"""

from contextlib import suppress
from datetime import datetime, tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamaudit.formats.batch import EVENT_SCHEMA, Rows
from streamaudit.formats.messages import Reading
from streamaudit.model import FALSE_WORDS, MAX_ID_LENGTH, PADDING, TRUE_WORDS
from streamaudit.times import MICROSECOND, from_micros

_TIME = EVENT_SCHEMA.field("time").type
_ISO_LOCAL = r"^(19|20)\d\d-\d\d-\d\d[T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"
_AROUND_SECONDS = (
    r"^(?P<before>[^:]*\d:\d\d):(?P<seconds>[0-5]\d(?:\.\d{1,6})?)(?P<after>(?:[ +-].*)?)$"
)
_MAY_PAD = np.isin(np.arange(256), list(PADDING.encode()))
_DIGITS = list(b"0123456789")
_ISO_OFFSET = r"(Z|[+-](0\d|1[0-4]):[0-5]\d)"


def true_rows(mask: pa.Array) -> Rows:
    return np.flatnonzero(pc.fill_null(mask, False).to_numpy(zero_copy_only=False))


def other_rows(rows: Rows, count: int) -> list[int]:
    others = np.ones(count, dtype=bool)
    others[rows] = False
    return np.flatnonzero(others).tolist()


def accept_events(columns: dict[str, pa.Array], reading: Reading) -> tuple[pa.Table, Rows, Rows]:
    """The plainly right events, their rows, and the rows that are plainly about no patient.

    The columns are named as an event's fields, and `attributes` is tidy.
    """
    absent = pa.nulls(len(columns["time"]), pa.string())
    fields = {
        name: trimmed(columns.get(name, absent))
        for name in ("id", "user", "patient", "type", "action")
    }
    for name in ("user", "patient"):
        fields[name] = reading.identity.column(fields[name])
    flags = pc.ascii_lower(pc.fill_null(columns.get("break_glass", absent), ""))
    fields["break_glass"] = pc.is_in(flags, pa.array(TRUE_WORDS))
    fields["time"] = parse_times(columns["time"], reading)
    fields["attributes"] = columns["attributes"]

    right = pc.is_in(flags, pa.array(TRUE_WORDS + FALSE_WORDS))
    for check in (
        pc.greater_equal(fields["time"], pa.scalar(reading.kept_since, _TIME)),
        pc.less_equal(fields["time"], pa.scalar(reading.latest_event, _TIME)),
        _is_id(fields["user"]),
        _is_id(fields["patient"]),
    ):
        right = pc.and_(right, check)
    rows = true_rows(right)
    events = pa.table(fields, schema=EVENT_SCHEMA)
    skipped = true_rows(pc.and_(fields["patient"].is_null(), fields["time"].is_valid()))
    return (events if len(rows) == len(events) else events.take(rows)), rows, skipped


def trimmed(texts: pa.Array) -> pa.Array:
    """Without padding, and null where that leaves nothing."""
    data, starts, ends = _bytes_of(texts)
    if not len(starts) or (
        (starts < ends).all() and not (_MAY_PAD[data[starts]] | _MAY_PAD[data[ends - 1]]).any()
    ):
        return texts
    texts = pc.utf8_trim(texts, PADDING)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def all_year_first(texts: pa.Array) -> bool:
    """Whether each starts like `2026-`, which is far cheaper to see than to match."""
    data, starts, ends = _bytes_of(texts)
    if not (ends - starts > 4).all():
        return False
    return bool(
        (data[starts + 4] == ord("-")).all()
        and np.isin(data[starts + 1], _DIGITS).all()
        and np.isin(data[starts + 2], _DIGITS).all()
    )


def _bytes_of(texts: pa.Array) -> tuple[NDArray[np.uint8], Rows, Rows]:
    """Their buffer, and where each that is not null starts and ends in it."""
    if texts.null_count == len(texts):
        return np.zeros(0, np.uint8), np.zeros(0, np.int64), np.zeros(0, np.int64)
    _, offsets, data = texts.buffers()
    limits = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset).astype(np.int64)
    given = texts.is_valid().to_numpy(zero_copy_only=False) if texts.null_count else slice(None)
    return np.frombuffer(data or b"", np.uint8), limits[:-1][given], limits[1:][given]


def parse_times(texts: pa.Array, reading: Reading) -> pa.Array:
    """Null where the text is no time. ISO 8601 is cast; for the rest, each minute is parsed."""
    times = pa.nulls(len(texts), _TIME)
    first = texts[0].as_py() if len(texts) else None
    for zoned in (
        (False, True) if first and len(first) == len("2026-03-02 14:05:09") else (True, False)
    ):
        iso = pc.match_substring_regex(texts, _ISO_LOCAL + _ISO_OFFSET * zoned + "$")
        chosen = texts if iso.true_count == len(texts) else pc.if_else(iso, texts, None)
        with suppress(pa.ArrowInvalid):  # such as 30 February
            cast = chosen.cast(_TIME) if zoned else _localise(chosen, reading.zone)
            times = pc.coalesce(cast, times)
        if times.null_count == texts.null_count:
            return times
    others = pc.if_else(pc.is_null(times), texts, None).dictionary_encode()
    parts = pc.extract_regex(others.dictionary, _AROUND_SECONDS)
    before, seconds, after = parts.flatten()
    minutes = pc.coalesce(pc.binary_join_element_wise(before, after, ""), others.dictionary)
    minutes = minutes.dictionary_encode()
    parsed: list[datetime | None] = []
    for text in minutes.dictionary.to_pylist():
        try:
            parsed.append(reading.time(text))
        except ValueError:
            parsed.append(None)
    micros = pc.round(pc.multiply(pc.fill_null(seconds.cast(pa.float64()), 0), 1e6)).cast(
        pa.int64()
    )
    distinct = pc.add(pa.array(parsed, _TIME).take(minutes.indices), micros.cast(pa.duration("us")))
    return pc.coalesce(times, distinct.take(others.indices))


def _localise(texts: pa.Array, zone: tzinfo) -> pa.Array:
    """Offsets come from Python's zone data, as everywhere else; Arrow would use its own."""
    wall = texts.cast(pa.timestamp("us")).cast(pa.int64())
    minutes = pc.floor_temporal(wall.cast(pa.timestamp("us")), unit="minute").cast(pa.int64())
    minutes = minutes.dictionary_encode()
    offsets = [
        (start - start.replace(tzinfo=zone)) // MICROSECOND
        for start in map(from_micros, minutes.dictionary.to_pylist())
    ]
    return pc.subtract(wall, pa.array(offsets, pa.int64()).take(minutes.indices)).cast(_TIME)


def _is_id(texts: pa.Array) -> pa.Array:
    short = pc.less_equal(pc.binary_length(texts), MAX_ID_LENGTH)
    return pc.and_not(short, pc.match_substring(texts, "\0"))


def attribute_maps(count: int, rows: Rows, keys: pa.Array, values: pa.Array) -> pa.Array:
    """`count` maps, from entries that are already in the order of their `rows`."""
    offsets = np.searchsorted(rows, np.arange(count + 1)).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, keys, values)


def tidy_attributes(maps: pa.Array) -> pa.Array:
    """Drop empty values and sort by key, so that equal attributes compare equal."""
    entries = maps.cast(pa.list_(maps.values.type))
    rows = pc.list_parent_indices(entries).to_numpy()
    keys, values = entries.flatten().flatten()
    names = keys.dictionary_encode()
    ranks = pc.rank(names.dictionary).take(names.indices).to_numpy().astype(np.int64)
    kept = true_rows(pc.not_equal(values, ""))
    kept = kept[np.argsort(rows[kept] * (len(keys) + 1) + ranks[kept], kind="stable")]
    return attribute_maps(len(maps), rows[kept], keys.take(kept), values.take(kept))
