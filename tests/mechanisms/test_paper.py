"""Walks through the claims of "Regret Minimizing Audits", in the paper's order."""

from itertools import combinations

import numpy as np
import pytest
from support import case_type

from streamaudit import create_mechanism
from streamaudit.mechanisms.estimators import estimate_rates
from streamaudit.mechanisms.loss import LossModel
from streamaudit.mechanisms.regret import bound


def test_claim_1_every_plans_estimated_loss_is_unbiased(site):
    """Exactly: over all the draws of 3 among 9 cases, of which 2 are violations."""
    loss = LossModel(site.load())
    found = np.array([[len({0, 1} & set(drawn))] for drawn in combinations(range(9), 3)])
    rates = estimate_rates(np.full_like(found, 3), found)
    assert rates.mean() == pytest.approx(2 / 9)

    def true_loss(quota):
        caught = quota * 2 / 9
        return 500 * caught + 0.25 * 20_000 * (2 - caught) + 10 * quota

    for quota in range(10):
        assert quota * loss.worth(rates).mean() == pytest.approx(true_loss(0) - true_loss(quota))


@pytest.mark.parametrize("horizon", [{}, {"horizon": 400}])
@pytest.mark.parametrize("levels", [{}, {"levels": [2, 15, 28]}])
@pytest.mark.parametrize(("worst", "other"), ["ab", "ba"])
def test_algorithm_1_moves_toward_the_best_expert(site, horizon, levels, worst, other):
    types = [case_type(name, **levels) for name in "ab"]
    mechanism = create_mechanism(site.load(types, audit={"mechanism": "rma"} | horizon), seed=1)
    chance, quotas = np.random.default_rng(1), []
    for cycle in range(400):
        plan = mechanism.plan(cycle, {"a": 100, "b": 100}, 300)
        found = {
            worst: chance.binomial(plan[worst], 0.4),
            other: chance.binomial(plan[other], 0.02),
        }
        mechanism.observe(cycle, plan, found)
        quotas.append(plan[worst])
    assert np.mean(quotas[:10]) < 22
    assert np.mean(quotas[-100:]) > 26
    regret = mechanism.regret()
    assert 0 < regret.scaled < 0.1 < regret.bound  # an even split would have 0.2


@pytest.mark.parametrize(
    ("experts", "cycles", "expected"),
    [(9, 1825, 0.29001), (9, 365, 0.655), (9, 52, 1.788), (15_625, 365, 1.099)],
)
def test_theorem_1_gives_the_papers_figures(experts, cycles, expected):
    assert bound(experts, cycles, 0.01) == pytest.approx(expected, abs=5e-4)
