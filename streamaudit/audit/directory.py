"""Reads the staff and patient tables, so that each id has one row at any time."""

import re
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

import pyarrow as pa

from streamaudit.audit.engine import Engine, numbered
from streamaudit.errors import InputError
from streamaudit.formats.date_order import dated_blocks
from streamaudit.formats.delimited import Block, Table
from streamaudit.formats.messages import Reading
from streamaudit.formats.text_file import TextFile

VALIDITY = ("valid_from", "valid_to")

_ALWAYS = {
    "valid_from": datetime(1, 1, 2, tzinfo=UTC),
    "valid_to": datetime(9999, 1, 1, tzinfo=UTC),
}

_LAST_ROW_OF_EACH_ID = """
    SELECT * EXCLUDE (" row") FROM listed
    WHERE " row" IN (SELECT max(" row") FROM listed WHERE id IS NOT NULL GROUP BY id)
    ORDER BY " row"
"""
# Each id's time is cut wherever one of its rows starts or ends. In each piece the row that
# started last holds, so that a long appointment resumes after a short one within it.
_LATEST_ROW_AT_EACH_TIME = """
    WITH cuts AS (SELECT id, valid_from AS cut FROM listed UNION SELECT id, valid_to FROM listed),
    pieces AS (SELECT id, cut, lead(cut) OVER (PARTITION BY id ORDER BY cut) AS next FROM cuts)
    SELECT listed.* EXCLUDE (" row") REPLACE (pieces.cut AS valid_from, pieces.next AS valid_to)
    FROM pieces JOIN listed ON listed.id = pieces.id
        AND listed.valid_from <= pieces.cut AND pieces.cut < listed.valid_to
    QUALIFY row_number() OVER (
        PARTITION BY pieces.id, pieces.cut ORDER BY listed.valid_from DESC, listed." row" DESC
    ) = 1
    ORDER BY listed." row", pieces.cut
"""


def read_directory(path: Path, reading: Reading, engine: Engine) -> pa.Table:
    """Cells stay text. A dated table has both of `VALIDITY`, as a span that excludes its end."""
    table = Table(TextFile(path), ["id"])
    dated = [name for name in VALIDITY if name in table.names]
    parts = []
    for block, block_reading in dated_blocks(table, dated, reading):
        if block.rejects:
            raise InputError(f"{block.rejects[0].place}: {block.rejects[0].detail}")
        spans = {name: _limits(block, name, block_reading) for name in VALIDITY if dated}
        parts.append(pa.table(block.columns | spans))
    listed = numbered(pa.concat_tables(parts))
    return engine.query(_LATEST_ROW_AT_EACH_TIME if dated else _LAST_ROW_OF_EACH_ID, listed=listed)


def _limits(block: Block, name: str, reading: Reading) -> pa.Array:
    texts = block.columns.get(name, pa.nulls(len(block), pa.string()))
    distinct = texts.dictionary_encode(null_encoding="encode")
    limits = []
    for text in distinct.dictionary.to_pylist():
        try:
            limits.append(_limit(text, name, reading))
        except ValueError as error:
            raise InputError(f"{block.place(texts.index(text).as_py())}: {name}: {error}") from None
    return pa.array(limits, pa.timestamp("us", "UTC")).take(distinct.indices)


def _limit(text: str | None, name: str, reading: Reading) -> datetime:
    if text is None or "9999" in re.split(r"\D", text) or text == "99991231":
        return _ALWAYS[name if text is None else "valid_to"]
    instant = reading.time(text)
    is_date = ":" not in text and not re.match(r"\d{9}", text)
    if name == "valid_to" and is_date:  # valid to a day means through that day
        next_day = instant.astimezone(reading.zone).date() + timedelta(days=1)
        return datetime.combine(next_day, time(), reading.zone)
    return instant
