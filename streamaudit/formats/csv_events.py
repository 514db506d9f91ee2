"""Reads events from a delimited table, whose other columns become attributes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from streamaudit.formats.batch import Batch, complete_batch
from streamaudit.formats.columns import accept_events, attribute_maps, other_rows
from streamaudit.formats.date_order import dated_blocks
from streamaudit.formats.delimited import Block, Table
from streamaudit.formats.messages import Reading, decode_events
from streamaudit.model import EVENT_FIELDS, Event
from streamaudit.parallel import map_ahead

REQUIRED_COLUMNS = ("time", "user", "patient")


def read_table(table: Table, reading: Reading) -> Iterator[Batch]:
    return map_ahead(lambda dated: _decode(*dated), dated_blocks(table, ["time"], reading))


def _decode(block: Block, reading: Reading) -> Batch:
    if not len(block):
        return Batch(rejects=block.rejects)
    columns = block.columns | {"attributes": _attributes(block)}
    if "attributes" in block.columns:  # as `export events` writes them; the model reads those rows
        columns["time"] = pc.if_else(block.columns["attributes"].is_null(), columns["time"], None)
    events, rows = accept_events(columns, reading)

    def decode(cells: dict[str, Any]) -> list[Event]:
        if text := cells.get("attributes"):
            cells["attributes"] = {"attributes": text}
            with suppress(ValueError):
                if isinstance(parsed := from_json(text), dict):
                    cells["attributes"] = parsed
        return decode_events(cells, reading)

    others = other_rows(rows, len(block))
    batch = complete_batch(events, rows, zip(others, block.records(others), strict=True), decode)
    rejects = sorted([*block.rejects, *batch.rejects], key=lambda reject: reject.place.line or 0)
    return replace(batch, rejects=rejects)


def _attributes(block: Block) -> pa.Array:
    names = sorted(block.columns.keys() - EVENT_FIELDS)
    rows, columns = np.indices((len(block), len(names))).reshape(2, -1)
    cells = pa.concat_arrays([pa.array([], pa.string()), *(block.columns[name] for name in names)])
    keys = pa.array(names, pa.string()).take(columns)
    return attribute_maps(len(block), rows, keys, cells.take(columns * len(block) + rows))
