"""How much better the best fixed expert would have done, in hindsight."""

import math
from dataclasses import dataclass

import numpy as np

from streamaudit.config import Config
from streamaudit.mechanisms.estimators import estimate_rates
from streamaudit.mechanisms.experts import ExpertGrid
from streamaudit.mechanisms.history import History
from streamaudit.mechanisms.loss import LossModel

BOUND_RISK = 0.01


def bound(experts: int, cycles: int, risk: float = BOUND_RISK, *, tuned: bool = False) -> float:
    """Theorem 1: scaled regret per cycle stays under this, except with probability `risk`.

    If `tuned`, it is Remark 7's bound for a horizon that is not known.
    """
    n, t = experts, cycles
    shared = 2 * math.sqrt(2 * math.log(n) / t) + 2 * math.sqrt(2 * math.log(4 * n / risk) / t)
    return shared + math.log(n) / t * (10 + 4 * math.log(1 + t) if tuned else 2)


@dataclass(frozen=True)
class Regret:
    cycles: int
    money: float
    scaled: float
    """Per cycle, as a share of the widest possible spread of losses."""
    bound: float


def estimate_regret(config: Config, history: History) -> Regret | None:
    """Regret over the history's cycles, each expert counted where it was awake."""
    if not len(history):
        return None
    loss, grid = LossModel(config), ExpertGrid.of(config)
    regrets, scale = np.zeros(len(grid)), 0.0
    worths = loss.worth(estimate_rates(history.decided, history.violations))
    for cases, budget, quotas, worth in zip(
        history.cases, history.budgets, history.quotas, worths, strict=True
    ):
        plans, awake = grid.advise(loss.limits(cases, budget).with_one_of_each())
        regrets[awake] += (plans[awake] - quotas) @ worth
        scale = max(scale, loss.spread(np.vstack([plans[awake], quotas])))
    money = float(regrets.max())
    return Regret(
        cycles=len(history),
        money=money,
        scaled=money / (scale or 1) / len(history),
        bound=bound(len(grid), len(history), tuned=config.audit.horizon is None),
    )
