"""How many violations there were and how many were missed, with 95% intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaincinv

from streamaudit.mechanisms.history import History
from streamaudit.mechanisms.loss import Counts

TAIL = 0.025
ENOUGH_FOUND = 5
# The width of the interval, in weights, when one fewer than enough is found.
_WIDEST_FEW = float(gammaincinv(ENOUGH_FOUND, 1 - TAIL) - gammaincinv(ENOUGH_FOUND - 1, TAIL))


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.low * factor, self.high * factor)


@dataclass(frozen=True)
class Violations:
    """What the inspections say of one type, or of several together."""

    cases: int
    inspections: int
    decided: int
    found: int
    rate: Estimate | None
    """None if nothing is decided."""
    missed: Estimate | None
    """Among the cases that were not drawn."""
    rate_either_way: tuple[float, float]
    """If every undecided inspection is clean, and if every one is a violation."""
    missed_either_way: tuple[float, float]
    minimum_needed: int | None = None
    """Set where the inspections are too few to say: a minimum that would do over as many cycles."""


@dataclass(frozen=True)
class _Unseen:
    """Violations in cases that nobody decided: each found one stands for `weight` of them."""

    cases: float
    mean: float
    variance: float
    weight: float

    @classmethod
    def of(cls, unseen: Counts, decided: Counts, found: Counts) -> "_Unseen":
        """A cycle with no verdict joins the next that has one, or else the last."""
        rows = np.flatnonzero(decided)
        joins = np.minimum(np.searchsorted(rows, np.arange(len(decided))), len(rows) - 1)
        cases = np.bincount(joins, unseen, len(rows))
        weights = cases / decided[rows]
        mean, variance = found[rows] @ weights, found[rows] @ (weights**2 + weights)
        typical = cases @ weights / max(cases.sum(), 1)
        return cls(*map(float, (cases.sum(), mean, variance, typical)))

    @classmethod
    def total(cls, parts: Sequence["_Unseen"]) -> "_Unseen":
        cases, mean, variance = np.sum([(p.cases, p.mean, p.variance) for p in parts], axis=0)
        return cls(cases, mean, variance, max(part.weight for part in parts))

    def estimate(self, plus: int = 0) -> Estimate:
        """A gamma interval for a weighted Poisson sum. Its upper end counts one more find."""
        low = _gamma_quantile(self.mean, self.variance, TAIL)
        variance = self.variance + self.weight**2 + self.weight
        high = min(_gamma_quantile(self.mean + self.weight, variance, 1 - TAIL), self.cases)
        return Estimate(
            float(self.mean + plus), float(math.floor(low) + plus), float(math.ceil(high) + plus)
        )


def _gamma_quantile(mean: float, variance: float, chance: float) -> float:
    return variance / mean * gammaincinv(mean**2 / variance, chance) if mean else 0.0


def estimate_type(history: History, column: int) -> Violations:
    result = estimate_together(history, [column])
    cases = history.cases[:, column]
    cycles = np.count_nonzero(cases)
    missed = result.missed
    narrow = missed is not None and missed.high - missed.low <= cycles
    if not cycles or result.found >= ENOUGH_FOUND or narrow:
        return result
    # With `m` of `a` cases inspected, a find stands for less than `a / m` others.
    return replace(result, minimum_needed=math.ceil(cases.max() * min(_WIDEST_FEW / cycles, 1)))


def estimate_together(history: History, columns: Sequence[int]) -> Violations:
    tables = history.cases, history.quotas, history.decided, history.violations
    cases, quotas, decided, found = (table[:, list(columns)] for table in tables)
    rate = missed = None
    present = np.flatnonzero(cases.any(axis=0))
    if len(present) and decided[:, present].any(axis=0).all():

        def unseen(seen: Counts) -> _Unseen:
            parts = [_Unseen.of((cases - seen)[:, k], decided[:, k], found[:, k]) for k in present]
            return _Unseen.total(parts)

        rate = unseen(decided).estimate(plus=found.sum()).times(1 / int(cases.sum()))
        missed = unseen(quotas).estimate()
    # Of a cycle in which none was drawn, nothing is known either way.
    least = found / np.maximum(quotas, 1)
    most = np.where(quotas > 0, (found + quotas - decided) / np.maximum(quotas, 1), 1)
    rates = [float((cases * share).sum() / max(cases.sum(), 1)) for share in (least, most)]
    misses = [float(((cases - quotas) * share).sum()) for share in (least, most)]
    return Violations(
        cases=int(cases.sum()),
        inspections=int(quotas.sum()),
        decided=int(decided.sum()),
        found=int(found.sum()),
        rate=rate,
        missed=missed,
        rate_either_way=(rates[0], rates[1]),
        missed_either_way=(misses[0], misses[1]),
    )
