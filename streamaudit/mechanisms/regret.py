"""How much better the best fixed expert would have done, in hindsight. Any mechanism has this."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from streamaudit.config import Config
from streamaudit.mechanisms.estimators import estimate_rates
from streamaudit.mechanisms.experts import ExpertGrid
from streamaudit.mechanisms.history import History
from streamaudit.mechanisms.intervals import TAIL, Estimate
from streamaudit.mechanisms.loss import Floats, LossModel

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
    regrets, savings, variances, awake_cycles = np.zeros((4, len(grid)))
    # By expert and type: what one more violation, in a cycle taken at random, would add.
    leverage = np.zeros(grid.shares.shape)
    scale, by_cycle = 0.0, []
    worths = loss.worth(estimate_rates(history.decided, history.violations))
    for row, (quotas, decided) in enumerate(zip(history.quotas, history.decided, strict=True)):
        limits = loss.limits(history.cases[row], history.budgets[row]).with_one_of_each()
        plans, awake = grid.advise(limits)
        changes = (plans - quotas) * awake[:, None]
        per_violation = changes * loss.saving * (decided > 0) / np.maximum(decided, 1)
        regrets += changes @ worths[row]
        savings += awake * (plans @ worths[row])
        variances += per_violation**2 @ history.violations[row]
        leverage += (per_violation - leverage) / (row + 1)
        awake_cycles += awake
        played = np.vstack([plans[awake], quotas])
        scale = max(scale, loss.spread(played, played))
        seen = awake_cycles > 0
        by_cycle.append(_greatest(regrets[seen], variances[seen], leverage[seen]))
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


def _greatest(regrets: Floats, variances: Floats, leverage: Floats) -> Estimate:
    """The greatest of noisy estimates reads high, so the lower end allows for a lucky type.

    Each end also allows for violations that a thin sample happened not to show.
    """
    if not len(regrets):
        return Estimate(0, 0, 0)
    up, down = np.maximum(leverage.max(axis=1), 0), np.maximum(-leverage.min(axis=1), 0)
    lucky, plain = (NormalDist().inv_cdf(1 - TAIL / n) for n in (leverage.shape[1], 1))
    low = regrets - down - lucky * np.sqrt(variances + down**2)
    high = regrets + 2 * up + plain * np.sqrt(variances + up**2)
    return Estimate(float(regrets.max()), float(low.max()), float(high.max()))
