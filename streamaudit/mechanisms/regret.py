"""How much better the best fixed expert would have done, in hindsight. Any mechanism has this."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from streamaudit.config import Config
from streamaudit.mechanisms.estimators import estimate_rates
from streamaudit.mechanisms.experts import ExpertGrid
from streamaudit.mechanisms.history import History
from streamaudit.mechanisms.intervals import TAIL, Estimate
from streamaudit.mechanisms.loss import Counts, Floats, LossModel

BOUND_RISK = 0.01
_LISTED_EXPERTS = 5


def bound(experts: int, cycles: int, risk: float = BOUND_RISK, *, tuned: bool = False) -> float:
    """Theorem 1: scaled regret per cycle stays under this, except with probability `risk`.

    For one expert, `cycles` is how many it was awake in. If `tuned`, this is Remark 7's bound for
    a horizon that is not known.
    """
    n, t = experts, cycles
    shared = 2 * math.sqrt(2 * math.log(n) / t) + 2 * math.sqrt(2 * math.log(4 * n / risk) / t)
    return shared + math.log(n) / t * (10 + 4 * math.log(1 + t) if tuned else 2)


@dataclass(frozen=True)
class ExpertRegret:
    """Over the cycles in which the expert was awake."""

    expert: str
    cycles: int
    saving: float
    money: float
    scaled: float
    bound: float


@dataclass(frozen=True)
class Regret:
    money: Estimate
    share: Estimate | None
    """Of the best expert's saving, if it saved anything."""
    scaled: float
    """Per cycle, as a share of the widest possible spread of losses."""
    bound: float
    experts: int
    best: list[ExpertRegret]
    by_cycle: list[Estimate]
    """`money` as it stood after each cycle."""


def estimate_regret(config: Config, history: History) -> Regret | None:
    """None if no expert was ever awake."""
    loss, grid = LossModel(config), ExpertGrid.of(config)
    regrets, savings, awake_cycles = np.zeros((3, len(grid)))
    noise = _Noise(history, len(grid))
    scale, by_cycle = 0.0, []
    worths = loss.worth(estimate_rates(history.decided, history.violations))
    for row, (quotas, decided) in enumerate(zip(history.quotas, history.decided, strict=True)):
        limits = loss.limits(history.cases[row], history.budgets[row]).with_one_of_each()
        plans, awake = grid.advise(limits)
        changes = (plans - quotas) * awake[:, None]
        regrets += changes @ worths[row]
        savings += awake * (plans @ worths[row])
        noise.add(changes * loss.saving / np.maximum(decided, 1), decided, history.violations[row])
        awake_cycles += awake
        played = np.vstack([plans[awake], quotas])
        scale = max(scale, loss.spread(played, played))
        by_cycle.append(noise.greatest(regrets, awake_cycles > 0))
    if not awake_cycles.any():
        return None

    tuned, scale = config.audit.horizon is None, scale or 1.0
    ranked = [s for s in np.argsort(-regrets, kind="stable") if awake_cycles[s]][:_LISTED_EXPERTS]
    best = [
        ExpertRegret(
            expert=grid.describe(s, config.type_names),
            cycles=int(awake_cycles[s]),
            saving=float(savings[s]),
            money=float(regrets[s]),
            scaled=float(regrets[s] / scale / awake_cycles[s]),
            bound=bound(len(grid), int(awake_cycles[s]), tuned=tuned),
        )
        for s in ranked
    ]
    money = by_cycle[-1]
    return Regret(
        money=money,
        share=money.times(1 / best[0].saving) if best[0].saving > 0 else None,
        scaled=money.value / scale / len(history),
        bound=bound(len(grid), len(history), tuned=tuned),
        experts=len(grid),
        best=best,
        by_cycle=by_cycle,
    )


class _Noise:
    """How far each expert's estimated regret may be off. It is a weighted sum of rare finds."""

    def __init__(self, history: History, experts: int) -> None:
        self._pooled = history.pooled_rates()
        self._seen = np.zeros(experts)
        # By expert and type, over the decided inspections: the weights, their sizes and squares.
        self._sums = np.zeros((3, experts, len(self._pooled)))

    def add(self, weights: Floats, decided: Counts, violations: Counts) -> None:
        self._seen += weights**2 @ violations
        self._sums += np.array([weights, np.abs(weights), weights**2]) * decided

    def greatest(self, regrets: Floats, among: NDArray[np.bool_]) -> Estimate:
        """The greatest of noisy estimates reads high, so the lower end allows for a lucky type.

        A thin sample with no find looks falsely calm. So the variance is at least what the pooled
        rates give, and each end allows for one more find.
        """
        if not among.any():
            return Estimate(0, 0, 0)
        signed, sizes, squares = self._sums
        deviation = np.sqrt(np.maximum(self._seen, squares @ self._pooled))
        one_find = np.sign(signed) * squares / np.where(sizes > 0, sizes, 1)
        lucky, plain = (NormalDist().inv_cdf(1 - TAIL / n) for n in (len(self._pooled), 1))
        low = regrets + np.minimum(one_find.min(axis=1), 0) - lucky * deviation
        high = regrets + np.maximum(one_find.max(axis=1), 0) + plain * deviation
        return Estimate(*(float(end[among].max()) for end in (regrets, low, high)))
