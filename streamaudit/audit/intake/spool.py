"""Holds batches on disk until they are filed, so that input of any size and order fits."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

import pyarrow as pa

from streamaudit.store.archive import PART_ROWS

K = TypeVar("K", bound=Hashable)


class Spool(Generic[K]):
    """Tables of one schema, grouped by key, in a file that vanishes with the process."""

    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        self._schema = schema
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._extents: dict[K, list[tuple[int, int]]] = defaultdict(list)

    def keys(self) -> list[K]:
        return list(self._extents)

    def add(self, key: K, table: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(sink, self._schema, options=options) as writer:
            writer.write_table(table)
        self._extents[key].append((self._file.tell(), self._file.write(sink.getvalue())))
        self._file.flush()

    def parts(self, key: K) -> Iterator[pa.Table]:
        """What was added under the key, in parts of bounded size."""
        tables: list[pa.Table] = []
        rows = 0
        for start, size in self._extents[key]:
            tables.append(pa.ipc.open_stream(os.pread(self._file.fileno(), size, start)).read_all())
            rows += len(tables[-1])
            if rows >= PART_ROWS:
                yield pa.concat_tables(tables)
                tables, rows = [], 0
        if tables:
            yield pa.concat_tables(tables)

    def close(self) -> None:
        self._file.close()
