"""Streams a text file as blocks of numbered lines, whatever its encoding and line ends."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from streamaudit.errors import InputError
from streamaudit.formats.batch import Place

BLOCK_BYTES = 16 * 2**20
MAX_RECORD_BYTES = 128 * 2**20
_HEAD_BYTES = 2**18
_MARKED_ENCODINGS = {  # UTF-32's little-endian mark starts with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"\x1f\x8b": "compressed with gzip; decompress it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; decompress it first",
    b"PK\x03\x04": "a zip archive or a workbook; save the table as CSV",
    b"PAR1": "a Parquet file, which is not supported",
}


@dataclass(frozen=True)
class Lines:
    """Consecutive lines, as bytes with their line ends."""

    first_number: int
    lines: pa.Array


class TextFile:
    def __init__(self, path: Path, on_read: Callable[[int], object] = lambda size: None) -> None:
        """`on_read` is told how many of the file's bytes have been read so far."""
        self.path = path
        self._on_read = on_read
        try:
            if path.exists() and not path.is_file():
                raise InputError(f"{path}: not a regular file")
            self.size = path.stat().st_size
            with path.open("rb") as file:
                start = file.read(_HEAD_BYTES)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        for magic, complaint in _NOT_TEXT.items():
            if start.startswith(magic):
                raise InputError(f"{path}: {complaint}")
        self._encoding = _wide_encoding(start)
        head = next(self._utf8(iter([start])))
        self._line_end = b"\r" if b"\r" in head and b"\n" not in head else b"\n"
        self.head = head.split(self._line_end)
        """The first lines, from which the format is told. The last may be cut short."""

    def place(self, line: int) -> Place:
        # A path may hold bytes that are not UTF-8, and the ledger stores text.
        return Place(str(self.path).encode(errors="backslashreplace").decode(), line=line)

    def read(self) -> bytes:
        return b"".join(self._utf8(self._chunks()))

    def blocks(self) -> Iterator[Lines]:
        number, rest = 1, b""
        for chunk in self._utf8(self._chunks()):
            data = rest + chunk
            ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(self._line_end)) + 1
            if (ends[0] if len(ends) else len(data)) > MAX_RECORD_BYTES:
                raise InputError(
                    f"{self.place(number)}: longer than {MAX_RECORD_BYTES >> 20} MiB; "
                    "write one record on each line"
                )
            rest = data[ends[-1] :] if len(ends) else data
            if len(ends):
                offsets = pa.py_buffer(np.append(0, ends).astype(np.int32))
                buffers = [None, offsets, pa.py_buffer(data)]
                yield Lines(number, pa.Array.from_buffers(pa.binary(), len(ends), buffers))
                number += len(ends)
        if rest:
            yield Lines(number, pa.array([rest]))

    def _chunks(self) -> Iterator[bytes]:
        try:
            with self.path.open("rb") as file:
                while chunk := file.read(BLOCK_BYTES):
                    self._on_read(file.tell())
                    yield chunk
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None

    def _utf8(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        if self._encoding is None:
            yield next(chunks, b"").removeprefix(codecs.BOM_UTF8)
            yield from chunks
            return
        decoder = codecs.getincrementaldecoder(self._encoding)()
        try:
            for chunk in chunks:
                yield decoder.decode(chunk).encode()
            decoder.decode(b"", final=True)
        except UnicodeError:
            raise InputError(f"{self.path}: not valid {self._encoding.upper()} text") from None


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKED_ENCODINGS.items():
        if start.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in start[:4]]
    if zeros == [False, True] * 2:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False] * 2 else None


def as_text(records: pa.Array, mend: Callable[[bytes], str | None] = lambda _: None) -> pa.Array:
    """The records as text. `mend` gives the text of any that is not UTF-8, or null."""
    try:
        return records.cast(pa.string())
    except pa.ArrowInvalid:
        pass
    texts = []
    for record in records.to_pylist():
        try:
            texts.append(record.decode())
        except UnicodeDecodeError:
            texts.append(mend(record))
    return pa.array(texts, pa.string())
