"""The paper's experts: fixed ways to spend a budget, against which regret is measured."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamaudit.config import Config
from streamaudit.errors import ConfigError
from streamaudit.mechanisms.loss import Counts, Floats, Limits, fits
from streamaudit.mechanisms.spending import divide

MAX_GRID_CELLS = 2_000_000  # experts times types
_SHARE_EXPERTS = 1000
_FINEST_SHARE = 10  # tenths


@dataclass(frozen=True)
class ExpertGrid:
    """Each row is an expert: a level for each type with `levels`, and a share for the others."""

    levels: Counts
    shares: Floats

    @classmethod
    def of(cls, config: Config) -> "ExpertGrid":
        free = [t.minimum != "all" for t in config.types]
        choices = [
            sorted(set(t.levels)) if t.levels and t.minimum != "all" else [0] for t in config.types
        ]
        shared = [k for k, t in enumerate(config.types) if free[k] and not t.levels]
        combinations = math.prod(map(len, choices))
        splits = _splits(len(shared), _SHARE_EXPERTS // combinations)
        size, most = combinations * len(splits), MAX_GRID_CELLS // len(choices)
        if size > most:
            raise ConfigError(
                f"types.levels: these levels make {size:,} experts, and the limit is {most:,}; "
                "give fewer levels, or none, so that experts are shares of the budget"
            )
        levels = np.array(list(itertools.product(*choices)), np.int64)
        shares = np.zeros((len(splits), len(choices)))
        shares[:, shared] = splits
        return cls(np.repeat(levels, len(splits), axis=0), np.tile(shares, (combinations, 1)))

    def __len__(self) -> int:
        return len(self.levels)

    def describe(self, expert: int, names: Sequence[str]) -> str:
        parts = [f"{n} {name}" for n, name in zip(self.levels[expert], names, strict=True) if n]
        parts += [
            f"{s:.0%} on {name}" for s, name in zip(self.shares[expert], names, strict=True) if s
        ]
        return ", ".join(parts) or "only the minimums"

    def advise(self, limits: Limits) -> tuple[Counts, NDArray[np.bool_]]:
        """Each expert's quotas, and which are awake (`s <= a` and `C·s <= B`).

        A type's lowest level shrinks to its cases, or one quiet type would put all to sleep.
        """
        lowest = self.levels.min(axis=0)
        wanted = np.where(self.levels == lowest, np.minimum(lowest, limits.cases), self.levels)
        quotas = np.maximum(wanted, limits.floor)
        spent = quotas @ limits.cost
        within = fits(spent, limits.budget) | (quotas == limits.floor).all(axis=1)
        awake = within & (quotas <= limits.cases).all(axis=1)
        if self.shares.any():
            room = limits.cases - limits.floor
            quotas = quotas + divide(limits.budget - spent, self.shares, room, limits.cost)
        return quotas, awake


def _splits(types: int, most: int) -> Floats:
    """Spending nothing, and every split into equal parts, as fine as `most` splits allow."""
    if types == 0:
        return np.zeros((1, 0))
    parts = 1
    while parts < _FINEST_SHARE and math.comb(parts + types, parts + 1) < most:
        parts += 1
    takers = np.array(list(itertools.combinations_with_replacement(range(types), parts)))
    splits = (takers[:, :, None] == np.arange(types)).sum(axis=1) / parts
    return np.vstack([np.zeros(types), splits])
