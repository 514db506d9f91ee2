"""Algorithm 1 of "Regret Minimizing Audits" (Blocki, Christin, Datta and Sinha, 2011).

Multiplicative weights over the experts that are awake. docs/mechanisms.md lists where this
departs from the paper, and why.
"""

import math

import numpy as np
from numpy.typing import NDArray

from streamaudit.config import Config
from streamaudit.mechanisms.base import Mechanism
from streamaudit.mechanisms.estimators import estimate_rates
from streamaudit.mechanisms.experts import ExpertGrid, divide
from streamaudit.mechanisms.loss import Counts, Floats, Limits


def known_horizon_gamma(experts: int, horizon: int) -> float:
    """Remark 5: `gamma = 1 - 1/L`, with `L = sqrt(T / (2 ln N)) + 1`."""
    return 1 - 1 / (math.sqrt(horizon / (2 * math.log(max(experts, 2)))) + 1)


def self_tuned_gamma(experts: int, best_loss: float) -> float:
    """Remark 7: `gamma = 1 - sqrt(2 ln N / L)` for the best loss so far, and at least a half."""
    twice_log = 2 * math.log(max(experts, 2))
    return 1 - math.sqrt(twice_log / max(best_loss, 4 * twice_log))


class RegretMinimizingAudit(Mechanism):
    def __init__(self, config: Config, seed: int | None) -> None:
        super().__init__(config, seed)
        self._grid = ExpertGrid.of(config)
        # In money, over the cycles in which each expert was awake: its loss, and the algorithm's.
        self._expert_loss = np.zeros(len(self._grid))
        self._own_loss = np.zeros(len(self._grid))
        self._own_total = np.zeros(())
        # The widest spread that any cycle's losses could have had. It scales them into [0, 1].
        self._scale = np.zeros(())

    def _sums(self) -> dict[str, Floats]:
        return {
            "expert_loss": self._expert_loss,
            "own_loss": self._own_loss,
            "own_total": self._own_total,
            "scale": self._scale,
        }

    def _choose(
        self, cycle: int, limits: Limits, generator: np.random.Generator
    ) -> tuple[Counts, Floats]:
        limits = limits.with_one_of_each()
        plans, awake = self._grid.advise(limits)
        if not awake.any():
            quotas = self._toward_lowest_levels(limits)
            return quotas, quotas.astype(float)
        plans = plans[awake]
        self._widen_scale(plans)
        log_weights = self._log_weights()[awake]
        weights = np.exp(log_weights - log_weights.max())
        chances = weights / weights.sum()
        return plans[generator.choice(len(plans), p=chances)], chances @ plans

    def _log_weights(self) -> Floats:
        """`w = gamma ^ Σ (L(s) - gamma·L(Alg))`, as if today's gamma had held from the start."""
        scale = float(self._scale) or 1.0
        if horizon := self._config.audit.horizon:
            gamma = known_horizon_gamma(len(self._grid), horizon)
        else:
            # While asleep, an expert is charged the algorithm's loss, or sleeping would be best.
            best = (self._expert_loss - self._own_loss).min() + self._own_total
            gamma = self_tuned_gamma(len(self._grid), float(best) / scale)
        return math.log(gamma) * (self._expert_loss - gamma * self._own_loss) / scale

    def _revise(self, row: int, decided: Counts, violations: Counts) -> None:
        plans, awake = self._advice(row)
        if awake.any():
            before = self._history.decided[row], self._history.violations[row]
            change = self._losses(row, plans, decided, violations) - self._losses(
                row, plans, *before
            )
            self._charge(awake, change)

    def _relearn(self) -> None:
        history = self._history
        for row in range(len(history)):
            plans, awake = self._advice(row)
            if awake.any():
                self._widen_scale(plans)
                totals = history.decided[row], history.violations[row]
                self._charge(awake, self._losses(row, plans, *totals))

    def _advice(self, row: int) -> tuple[Counts, NDArray[np.bool_]]:
        """The plans of the experts that were awake in a remembered cycle, and which those were."""
        limits = self._loss.limits(self._history.cases[row], self._history.budgets[row])
        plans, awake = self._grid.advise(limits.with_one_of_each())
        return plans[awake], awake

    def _losses(self, row: int, plans: Counts, decided: Counts, violations: Counts) -> Floats:
        """Each plan's estimated loss and, last, the algorithm's, above that of the best plan."""
        worth = self._loss.worth(estimate_rates(decided, violations))
        savings = plans @ worth
        return savings.max() - np.append(savings, self._history.expected[row] @ worth)

    def _charge(self, awake: NDArray[np.bool_], losses: Floats) -> None:
        self._expert_loss[awake] += losses[:-1]
        self._own_loss[awake] += losses[-1]
        self._own_total += losses[-1]

    def _widen_scale(self, plans: Counts) -> None:
        np.maximum(self._scale, self._loss.spread(plans), out=self._scale)

    def _toward_lowest_levels(self, limits: Limits) -> Counts:
        """The plan when even the lowest levels do not fit the budget."""
        room = np.clip(self._grid.levels.min(axis=0), limits.floor, limits.cases) - limits.floor
        money = np.array([limits.unspent(limits.floor)])
        return limits.floor + divide(money, (room * limits.cost)[None], room, limits.cost)[0]
