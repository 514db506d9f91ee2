"""Parquet files that never change once written. Only those that the ledger lists count."""

import glob
import hashlib
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from streamaudit.errors import StreamauditError
from streamaudit.store import disk

PART_ROWS = 500_000
_ROW_GROUP = 65_536


@dataclass(frozen=True)
class ArchivedFile:
    name: str
    sha256: str


class Archive:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, shelf: str, table: pa.Table, *, shared: bool = False) -> ArchivedFile:
        """A `shared` file is named by its content, so that equal tables are stored once."""
        sink = pa.BufferOutputStream()
        pq.write_table(
            table,
            sink,
            row_group_size=_ROW_GROUP,
            compression="zstd",
            use_dictionary=False,  # zstd finds the same repeats in less time
            write_statistics=[name for name in table.column_names if name == "time"],
            write_page_checksum=True,
        )
        data = memoryview(sink.getvalue())
        sha256 = hashlib.sha256(data).hexdigest()
        name = f"{shelf}/{sha256[:24] if shared else secrets.token_hex(12)}.parquet"
        disk.write_file(self._folder / name, data)
        return ArchivedFile(name, sha256)

    def parts(self, names: Sequence[str], schema: pa.Schema) -> Iterator[pa.Table]:
        """The schema's columns of the named files, in parts of bounded size."""
        batches: list[pa.RecordBatch] = []
        rows = 0
        for name in names:
            for batch in self._batches(name, schema.names):
                batches.append(batch.cast(schema))
                rows += len(batch)
                if rows >= PART_ROWS:
                    yield pa.Table.from_batches(batches)
                    batches, rows = [], 0
        if batches:
            yield pa.Table.from_batches(batches)

    def read(self, names: Sequence[str], schema: pa.Schema) -> pa.Table:
        return pa.concat_tables([schema.empty_table(), *self.parts(names, schema)])

    def columns(self, name: str) -> list[str]:
        return list(pq.read_schema(self._folder / name).names)

    def find(
        self, names: Sequence[str], schema: pa.Schema | None, wanted: Mapping[str, Sequence[str]]
    ) -> pa.Table:
        """The rows with one of the wanted values in each such column, and their `file`'s index."""
        if schema and not names:
            return schema.append(pa.field("file", pa.int64())).empty_table()
        columns = ", ".join(f'"{name}"' for name in schema.names) if schema else "*"
        tests = [f'"{name}" IN ({", ".join("?" * len(ids))})' for name, ids in wanted.items()]
        query = f"""
            SELECT {columns}, file_index::BIGINT AS file
            FROM read_parquet(?, hive_partitioning = false) WHERE {" AND ".join(tests)}
        """
        paths = [glob.escape(str(self._folder / name)) for name in names]
        with _searcher().cursor() as engine:
            values = [value for ids in wanted.values() for value in ids]
            found = engine.sql(query, params=[paths, *values]).to_arrow_table()
        return found.cast(schema.append(found.field("file"))) if schema else found

    def names(self) -> list[str]:
        """All the files that are there, listed or not."""
        paths = (path for path in self._folder.rglob("*") if path.is_file())
        return [path.relative_to(self._folder).as_posix() for path in paths]

    def sha256(self, name: str) -> str | None:
        """None if the file is missing."""
        try:
            with (self._folder / name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            return None

    def copy(self, name: str, other: "Archive") -> None:
        disk.write_file(other._folder / name, (self._folder / name).read_bytes())

    def move(self, name: str, other: "Archive") -> None:
        disk.make_folder((other._folder / name).parent)
        (self._folder / name).replace(other._folder / name)

    def written_at(self, name: str) -> datetime:
        return datetime.fromtimestamp((self._folder / name).stat().st_mtime, UTC)

    def remove(self, name: str) -> None:
        path = self._folder / name
        path.unlink(missing_ok=True)
        with suppress(OSError):  # other files are in it
            path.parent.rmdir()

    def _batches(self, name: str, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        try:
            with pq.ParquetFile(self._folder / name, page_checksum_verification=True) as file:
                yield from file.iter_batches(_ROW_GROUP, columns=columns)
        except (OSError, pa.ArrowInvalid):
            raise StreamauditError(
                f"{self._folder / name}: missing or damaged; restore it from a backup"
            ) from None


@cache
def _searcher() -> duckdb.DuckDBPyConnection:
    """Unlike the engine that runs users' rules, this one may read files. It spills nothing."""
    return duckdb.connect(config={"temp_directory": "", "autoinstall_known_extensions": False})
