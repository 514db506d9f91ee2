"""What inspections cost and save, and the limits within which a plan is made."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamaudit.config import Config

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]

# Three inspections at 0.1 fit a budget of 0.3, although their sum in binary does not.
_ROUNDING = 1e-12


def fits(spent: Floats | float, budget: float) -> NDArray[np.bool_]:
    return np.less_equal(spent, budget * (1 + _ROUNDING))


def affordable(money: Floats | float, cost: Floats | float) -> Counts:
    """How many whole inspections the money buys."""
    count = np.floor(np.divide(money, cost) * (1 + _ROUNDING / 2))
    return np.asarray(np.clip(count, 0, 2**53), dtype=np.int64)


@dataclass(frozen=True)
class Limits:
    """One cycle's lawful plans: `floor <= quotas <= cases`, within the budget."""

    cases: Counts
    floor: Counts
    budget: float
    cost: Floats

    def unspent(self, quotas: Counts) -> float:
        return max(self.budget - float(quotas @ self.cost), 0.0)

    def with_one_of_each(self) -> "Limits":
        """Nothing is learnt about a type with no inspection, so give each one if they all fit."""
        floor = np.maximum(self.floor, np.minimum(self.cases, 1))
        if not fits(float(floor @ self.cost), self.budget):
            return self
        return Limits(self.cases, floor, self.budget, self.cost)


class LossModel:
    """The paper's expected loss of a cycle: `R_int·found + p·R_ext·missed + C·s`."""

    def __init__(self, config: Config) -> None:
        types = config.types
        self.cost: Floats = np.array([t.cost for t in types])
        self.if_found: Floats = np.array([t.losses[0] for t in types])
        self.if_missed: Floats = config.audit.external_detection * np.array(
            [t.losses[1] for t in types]
        )
        self.saving: Floats = self.if_missed - self.if_found
        """What finding one violation saves."""
        self._minimum = np.array([2**62 if t.minimum == "all" else t.minimum for t in types])

    def worth(self, rates: Floats) -> Floats:
        """What one more inspection of each type saves, net of its cost.

        The loss is linear in the quotas, so two plans' losses differ by their quotas times this.
        A type whose rate is unknown (NaN) counts neither for nor against a plan.
        """
        return np.nan_to_num(rates * self.saving - self.cost)

    def limits(self, cases: Counts, budget: float) -> Limits:
        return Limits(cases, np.minimum(self._minimum, cases), budget, self.cost)

    def spread(self, plans: Counts, yields: Counts | Floats) -> float:
        """The most by which the losses of two of these plans can differ, whatever the rates."""
        finds, spends = yields - yields.min(axis=0), plans - plans.min(axis=0)
        best = np.maximum(finds * self.saving - spends * self.cost, 0)
        worst = spends * self.cost + np.maximum(-finds * self.saving, 0)
        return float(best.sum(axis=1).max() + worst.sum(axis=1).max())
