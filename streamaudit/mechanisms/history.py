"""The recent cycles that a mechanism remembers."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from streamaudit.mechanisms.loss import Counts, Floats

_COUNTS = ("cases", "quotas", "decided", "violations")


@dataclass
class History:
    """One row for each planned cycle, oldest first. The last axis of a table is the type."""

    cycles: Counts
    budgets: Floats
    cases: Counts
    quotas: Counts
    decided: Counts
    violations: Counts
    expected: Floats
    """The quotas that the mechanism's random choice would give on average."""

    @classmethod
    def empty(cls, types: int) -> "History":
        shape = (0, types)
        counts = {name: np.zeros(shape, np.int64) for name in _COUNTS}
        return cls(np.zeros(0, np.int64), np.zeros(0), **counts, expected=np.zeros(shape))

    def __len__(self) -> int:
        return len(self.cycles)

    def add(self, keep: int, **row: Any) -> None:
        """Add a cycle, and forget all but the last `keep`."""
        for name, table in vars(self).items():
            added = np.zeros((1, *table.shape[1:]), table.dtype)
            added[0] = row.get(name, 0)
            setattr(self, name, np.concatenate([table, added])[-keep:])

    def row_of(self, cycle: int) -> int | None:
        row = int(np.searchsorted(self.cycles, cycle))
        return row if row < len(self) and self.cycles[row] == cycle else None

    def to_state(self) -> dict[str, Any]:
        return {name: table.tolist() for name, table in vars(self).items()}

    @classmethod
    def from_state(
        cls, state: dict[str, Any], saved_names: Sequence[str], names: Sequence[str]
    ) -> "History":
        """Types are matched by name. A new one has had no cases, and a removed one is dropped."""
        history = cls.empty(len(names))
        if not state["cycles"]:
            return history
        columns = [saved_names.index(name) if name in saved_names else -1 for name in names]
        for field in fields(cls):
            table = np.array(state[field.name], getattr(history, field.name).dtype)
            if table.ndim > 1:
                table = np.where(np.array(columns) >= 0, table[..., columns], 0)
            # The order of a sum, and so its rounding, may follow the layout in memory.
            setattr(history, field.name, np.ascontiguousarray(table))
        return history
