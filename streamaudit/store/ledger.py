"""One transaction on the ledger, and the reads and writes that several parts share."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from streamaudit.store import tables
from streamaudit.times import from_micros, to_micros

Offsets = dict[tuple[str, int], int]
"""The next offset to read, by topic and partition."""

_VALUES_PER_QUERY = 500


class Ledger:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def select(self, query: sa.Select[*tuple[Any, ...]]) -> sa.Result[*tuple[Any, ...]]:
        return self._connection.execute(query)

    def add(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self._connection.execute(table.insert(), rows)

    def add_new(self, table: sa.Table, rows: Iterable[Mapping[str, Any]]) -> int:
        """Add the rows whose `digest` the table does not hold yet, and count them."""
        by_digest = {row["digest"]: row for row in rows}
        held = self.existing(table.c.digest, list(by_digest))
        self.add(table, [row for digest, row in by_digest.items() if digest not in held])
        return len(by_digest) - len(held)

    def existing(self, column: sa.Column[str], values: Sequence[str]) -> set[str]:
        found: set[str] = set()
        for start in range(0, len(values), _VALUES_PER_QUERY):
            some = values[start : start + _VALUES_PER_QUERY]
            found.update(self.select(sa.select(column).where(column.in_(some))).scalars())
        return found

    def last_seq(self, table: sa.Table) -> int:
        return self.select(sa.select(sa.func.max(table.c.seq))).scalar() or 0

    def last_cycle(self) -> sa.Row[*tuple[Any, ...]] | None:
        cycles = tables.cycles
        return self.select(sa.select(cycles).order_by(cycles.c.number.desc()).limit(1)).first()

    def fact(self, name: str) -> Any:
        facts = tables.facts
        return self.select(sa.select(facts.c.value).where(facts.c.name == name)).scalar()

    def set_fact(self, name: str, value: object) -> None:
        self._put(tables.facts, {"name": name}, value=value)

    def closed_until(self) -> datetime | None:
        """Every cycle that ends by this time is closed, whether it had cases or not."""
        micros = self.fact("closed_until")
        return None if micros is None else from_micros(micros)

    def close_until(self, time: datetime) -> None:
        self.set_fact("closed_until", to_micros(time))

    def counters(self) -> dict[str, int]:
        return {row.name: row.value for row in self.select(sa.select(tables.counters))}

    def count(self, increments: Mapping[str, int]) -> None:
        before = self.counters()
        for name, increment in increments.items():
            if increment:
                self._put(tables.counters, {"name": name}, value=before.get(name, 0) + increment)

    def offsets(self) -> Offsets:
        rows = self.select(sa.select(tables.offsets))
        return {(row.topic, row.partition): row.next_offset for row in rows}

    def set_offsets(self, offsets: Offsets) -> None:
        for (topic, partition), offset in offsets.items():
            self._put(tables.offsets, {"topic": topic, "partition": partition}, next_offset=offset)

    def clear_outbox(self, sent: Sequence[int]) -> None:
        self._connection.execute(tables.outbox.delete().where(tables.outbox.c.seq.in_(sent)))

    def _put(self, table: sa.Table, key: Mapping[str, object], **values: object) -> None:
        if not self._connection.execute(table.update().filter_by(**key).values(values)).rowcount:
            self._connection.execute(table.insert().values({**key, **values}))
