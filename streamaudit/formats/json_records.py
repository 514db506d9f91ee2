"""Reads JSON records: our own events in bulk, and anything else one at a time."""

import codecs
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import duckdb
import numpy as np
import pyarrow as pa
from pydantic_core import from_json, to_json

from streamaudit.formats import fhir
from streamaudit.formats.batch import EVENT_SCHEMA, Batch, Place, Record, Reject, complete_batch
from streamaudit.formats.columns import accept_events, other_rows
from streamaudit.formats.messages import Reading, decode_events
from streamaudit.formats.text_file import as_text


def _object_of(member: str) -> str:
    return rf"\{{ (?:{member}(?: , {member})*)? \}}"


# DuckDB's parser would make text of any value and drop unknown keys, so it is given only the
# records for which that loses nothing. Each space stands for optional white space.
_SCALAR = r'(?:"(?:[^"\\\x00-\x1f]|\\.)*"|null|0|[1-9]\d{0,17})'
_ATTRIBUTE = rf'"(?:[^"\\\x00-\x1f]|\\.)*" : (?:{_SCALAR}|true|false)'
_MEMBER = (
    rf'(?:"(?:id|time|user|patient|type|action)" : {_SCALAR}'
    r'|"break_glass" : (?:true|false|null)'
    rf'|"attributes" : {_object_of(_ATTRIBUTE)})'
)
_PLAIN_EVENT = f"^ {_object_of(_MEMBER)} $".replace(" ", r"[ \t\r\n]*")
_SHAPE = dict.fromkeys(EVENT_SCHEMA.names, "VARCHAR") | {"attributes": "MAP(VARCHAR, VARCHAR)"}
_EXTRACT = f"""
    SELECT unnest(CASE WHEN regexp_matches(text, '{_PLAIN_EVENT}')
                       THEN try(json_transform(text, '{json.dumps(_SHAPE)}')) END)
    FROM records
"""


def decode_json(
    records: pa.Array, place_of: Callable[[int], Place], reading: Reading, *, lines: bool
) -> Batch:
    """Decode byte strings. Among a file's `lines`, a blank one is no record."""
    if not len(records):
        return Batch()
    with _engine().cursor() as engine:
        engine.register("records", pa.table({"text": as_text(records)}))
        fields = engine.sql(_EXTRACT).to_arrow_table()
    columns = {name: fields[name].combine_chunks() for name in fields.column_names}
    events, rows = accept_events(columns, reading)

    def others() -> Iterator[tuple[int, Record | Reject]]:
        for row in other_rows(rows, len(records)):
            raw = records[row].as_py()
            if not lines or raw.strip():
                for record in parse(raw.rstrip(b"\r\n") if lines else raw, place_of(row)):
                    yield row, record

    return complete_batch(events, rows, others(), partial(decode_events, reading=reading))


def decode_each(records: Iterable[Record | Reject], reading: Reading) -> Batch:
    decode = partial(decode_events, reading=reading)
    return complete_batch(EVENT_SCHEMA.empty_table(), np.arange(0), enumerate(records), decode)


def parse(raw: bytes, place: Place) -> list[Record | Reject]:
    """The record in the bytes, or one for each entry if they hold an array or a Bundle."""
    try:
        raw.decode()
        value = from_json(raw.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except UnicodeDecodeError as error:
        return [Reject(place, "bad_encoding", f"byte {error.start + 1} is not UTF-8", raw)]
    except ValueError as error:
        if not raw.strip():
            return [Reject(place, "empty", "the record has no value", raw)]
        return [Reject(place, "bad_json", str(error).replace("at line 1 ", "at "), raw)]
    is_list = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    if not is_list and fhir.bundle_entries(value) is None:
        return [Record(place, raw, value)]
    return [
        Record(place.at_entry(number), to_json(entry), entry)
        for number, entry in enumerate(_entries(value), 1)
    ]


def _entries(container: object) -> Iterator[object]:
    items = container if isinstance(container, list) else [container]
    for item in items:
        entries = fhir.bundle_entries(item)
        yield from [item] if entries is None else _entries(entries)


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    """Each query runs on its caller's thread, and never spills patient data to disk."""
    return duckdb.connect(config={"threads": 1, "temp_directory": ""})
