"""Reads a delimited table as people save them: any common separator, title rows, empty rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamaudit.errors import InputError
from streamaudit.formats.batch import Place, Record, Reject, Rows
from streamaudit.formats.columns import trimmed, true_rows
from streamaudit.formats.text_file import MAX_RECORD_BYTES, Lines, TextFile, as_text
from streamaudit.model import field_name

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
MAX_LINES_PER_ROW = 1000

csv.field_size_limit(MAX_RECORD_BYTES)


@dataclass(frozen=True)
class Block:
    """Some rows of a table. Cells are trimmed text, and null if empty or `NULL`."""

    file: TextFile
    columns: dict[str, pa.Array]
    line_numbers: Rows
    raw: pa.Array
    rejects: list[Reject]

    def __len__(self) -> int:
        return len(self.line_numbers)

    def place(self, row: int) -> Place:
        return self.file.place(int(self.line_numbers[row]))

    def records(self, rows: Sequence[int]) -> Iterator[Record]:
        chosen = pa.table(self.columns).take(pa.array(rows, pa.int64())).to_pylist()
        for row, cells in zip(rows, chosen, strict=True):
            yield Record(self.place(row), self.raw[row].as_py().rstrip(b"\r\n"), cells)


class Table:
    def __init__(self, file: TextFile, required: Sequence[str]) -> None:
        """Find the header: the first line that names all the `required` columns."""
        self.file = file
        headers = (
            (number, separator, _labels(line, separator))
            for number, line in enumerate(file.head[:MAX_TITLE_LINES], 1)
            for separator in SEPARATORS
        )
        self._header_line, self._separator, labels = max(
            headers,
            key=lambda header: (len({*required} & {*header[2]}), -header[0], len(header[2])),
        )
        if missing := [name for name in required if name not in labels]:
            if len(missing) == len(required):
                raise InputError(
                    f"{file.path}: found no header with the columns {', '.join(required)} "
                    f"in the first {MAX_TITLE_LINES} lines"
                )
            raise InputError(f"{self._header_place}: the header lacks {', '.join(missing)}")
        self.names = [label or f"column_{index}" for index, label in enumerate(labels, 1)]
        if repeated := {name for name in self.names if self.names.count(name) > 1}:
            raise InputError(f"{self._header_place}: two columns are named {min(repeated)}")
        mark = re.escape(self._separator).replace("\\\t", "\t")
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{mark}]*)'
        self._plain_row = "^" + mark.join([cell] * len(self.names)) + r"\r?\n?$"

    @property
    def _header_place(self) -> Place:
        return self.file.place(self._header_line)

    def blocks(self) -> Iterator[Block]:
        unread = Lines(self._header_line + 1, pa.array([], pa.binary()))
        for more in self.file.blocks():
            seen = unread.first_number + len(unread.lines) - more.first_number
            if seen < len(more.lines):
                lines = more.lines[seen:]
                if len(unread.lines):
                    lines = pa.concat_arrays([unread.lines, lines])
                # Lines are held back so that a row which spans several is never cut in two.
                block, unread = self._read(replace(unread, lines=lines), MAX_LINES_PER_ROW)
                yield block
        yield self._read(unread, held_back=0)[0]

    def _read(self, source: Lines, held_back: int) -> tuple[Block, Lines]:
        """Arrow reads the plain lines. Python's reader takes the rest, and names what is wrong."""
        texts = as_text(source.lines, mend=_from_windows)
        end = max(len(texts) - held_back, 0)
        plain = np.zeros(len(texts), dtype=bool)
        plain[true_rows(pc.match_substring_regex(texts[:end], self._plain_row))] = True
        odd: dict[int, tuple[list[str], bytes]] = {}
        rejects = []
        read_to = 0
        for row in np.flatnonzero(~plain[:end]).tolist():
            if row < read_to:
                continue
            cells, span, problem = self._read_row(texts[row : row + MAX_LINES_PER_ROW])
            raw = b"".join(source.lines[row : row + span].to_pylist())
            if problem:
                place = self.file.place(source.first_number + row)
                rejects.append(Reject(place, "bad_row", problem, raw.rstrip(b"\r\n")))
            else:
                odd[row] = (cells, raw)
            read_to = row + span
            plain[row:read_to] = False

        rows = np.flatnonzero(plain)
        table = self._read_plain(texts.take(rows)).append_column("", source.lines.take(rows))
        if odd:
            columns = zip(*([*cells, raw] for cells, raw in odd.values()), strict=True)
            table = pa.concat_tables([table, pa.table([*map(list, columns)], schema=table.schema)])
            rows = np.append(rows, list(odd))
            table, rows = table.take(np.argsort(rows)), np.sort(rows)
        end = max(end, read_to)
        unread = Lines(source.first_number + end, source.lines[end:])
        return self._block(table, source.first_number + rows, rejects), unread

    def _read_row(self, lines: pa.Array) -> tuple[list[str], int, str | None]:
        """The cells of the row that the lines start with, how many lines it takes, and its fault.

        A faulty row takes one line, so that a stray quote cannot swallow its neighbours.
        """
        width = len(self.names)
        reader = csv.reader(
            (line.as_py() for line in lines),
            delimiter=self._separator,
            skipinitialspace=True,
            strict=True,
        )
        try:
            cells = next(reader)
        except csv.Error:
            return [], 1, "a quotation mark or a line end is out of place"
        filled = len(cells)
        while filled and not cells[filled - 1].strip():
            filled -= 1
        if filled > width or (filled and len(cells) < width):
            return [], 1, f"{len(cells)} cells where the header has {width}"
        return [*cells, *[""] * width][:width], reader.line_num, None

    def _read_plain(self, lines: pa.Array) -> pa.Table:
        schema = pa.schema(dict.fromkeys(self.names, pa.string()))
        if not len(lines):
            return schema.empty_table()
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0]
        longest = pc.max(pc.binary_length(lines)).as_py()
        return pyarrow.csv.read_csv(
            pa.BufferReader(text.as_buffer()),
            pyarrow.csv.ReadOptions(column_names=self.names, block_size=2**20 + 2 * longest),
            pyarrow.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
        )

    def _block(self, table: pa.Table, line_numbers: Rows, rejects: list[Reject]) -> Block:
        columns = {name: _cells(table[name].combine_chunks()) for name in self.names}
        raw = table[""].combine_chunks()
        filled = np.flatnonzero(
            np.any([cells.is_valid().to_numpy(False) for cells in columns.values()], axis=0)
        )
        if len(filled) < len(raw):
            columns = {name: cells.take(filled) for name, cells in columns.items()}
            line_numbers, raw = line_numbers[filled], raw.take(filled)
        return Block(self.file, columns, line_numbers, raw, rejects)


def _from_windows(line: bytes) -> str:
    """Spreadsheets on Windows save as code page 1252, whose five gaps Latin-1 fills."""
    try:
        return line.decode("cp1252")
    except UnicodeDecodeError:
        return line.decode("latin-1")


def _labels(line: bytes, separator: str) -> list[str]:
    text = as_text(pa.array([line]), mend=_from_windows)[0].as_py().strip("\r")
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    return [field_name(cell) for cell in cells]


def _cells(texts: pa.Array) -> pa.Array:
    texts = trimmed(texts)
    null = pc.equal(texts, "NULL")
    return pc.if_else(null, None, texts) if null.true_count else texts
