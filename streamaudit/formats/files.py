"""Tells a file's format from its content, and reads it."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO, Literal

from pydantic_core import from_json

from streamaudit.errors import InputError
from streamaudit.formats import csv_events
from streamaudit.formats.batch import Batch, Place, Record, Reject
from streamaudit.formats.date_order import dated_blocks
from streamaudit.formats.delimited import MAX_TITLE_LINES, Table
from streamaudit.formats.json_records import decode_each, decode_json, parse
from streamaudit.formats.messages import M, Messages, Reading
from streamaudit.formats.text_file import MAX_RECORD_BYTES, Lines, TextFile
from streamaudit.parallel import map_ahead


def event_reader(file: TextFile) -> Callable[[Reading], Iterator[Batch]]:
    """What reads the file's events in batches. A file of no known format fails here, at once."""
    match _layout(file):
        case "document":
            return partial(_document_events, file)
        case "lines":
            return lambda reading: map_ahead(partial(_decode_lines, file, reading), file.blocks())
        case "table":
            return partial(csv_events.read_table, Table(file, csv_events.REQUIRED_COLUMNS))


def read_messages(file: TextFile, model: type[M], reading: Reading) -> Messages[M]:
    """All the messages of a file that is small enough to hold."""
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    messages: Messages[M] = Messages()
    for record, record_reading in _records(file, required, reading):
        messages.add(record, model, record_reading)
    return messages


def stream_messages(lines: BinaryIO, model: type[M], reading: Reading) -> Iterator[Messages[M]]:
    """JSON Lines, each as soon as it comes. Nothing touches the disk."""
    for number, raw in enumerate(iter(partial(lines.readline, MAX_RECORD_BYTES), b""), 1):
        messages: Messages[M] = Messages()
        for record in parse(raw, Place("standard input", number)) if raw.strip() else []:
            messages.add(record, model, reading)
        yield messages


def _records(
    file: TextFile, required: list[str], reading: Reading
) -> Iterator[tuple[Record | Reject, Reading]]:
    match _layout(file):
        case "document":
            yield from ((record, reading) for record in _document(file))
        case "lines":
            for lines in file.blocks():
                for number, raw in enumerate(lines.lines.to_pylist(), lines.first_number):
                    if raw.strip():
                        records = parse(raw.rstrip(b"\r\n"), file.place(number))
                        yield from ((record, reading) for record in records)
        case "table":
            dates = ["time"] if "time" in required else []
            for block, dated in dated_blocks(Table(file, required), dates, reading):
                records = [*block.rejects, *block.records(range(len(block)))]
                yield from ((record, dated) for record in records)


def _decode_lines(file: TextFile, reading: Reading, block: Lines) -> Batch:
    return decode_json(
        block.lines, lambda row: file.place(block.first_number + row), reading, lines=True
    )


def _document_events(file: TextFile, reading: Reading) -> Iterator[Batch]:
    yield decode_each(_document(file), reading)


def _document(file: TextFile) -> list[Record | Reject]:
    if file.size > MAX_RECORD_BYTES:
        raise InputError(
            f"{file.path}: one JSON document of more than {MAX_RECORD_BYTES >> 20} MiB; "
            "write one record on each line"
        )
    records = parse(file.read(), file.place(1))
    if records and isinstance(first := records[0], Reject):
        raise InputError(f"{file.path}: not valid JSON: {first.detail}")
    return records


def _layout(file: TextFile) -> Literal["document", "lines", "table"]:
    """One JSON document, JSON Lines, or a delimited table."""
    lines = [line.rstrip() for line in file.head if line.strip()][:MAX_TITLE_LINES]
    if not lines:
        return "lines"
    first = lines[0].lstrip()
    if first.startswith(b"<"):
        raise InputError(f"{file.path}: XML is not supported")
    opens_json = re.match(rb"\{|\[\s*($|[{\]])", first)
    if opens_json and (len(lines) == 1 or _is_whole(first)):
        return "lines"
    # A bad first line is only one reject, but an array may also have one object on each line.
    if any(line.startswith(b"{") and _is_whole(line) for line in lines):
        small = file.size <= MAX_RECORD_BYTES
        return "document" if opens_json and small and _is_whole(file.read()) else "lines"
    return "document" if opens_json else "table"


def _is_whole(text: bytes) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True
