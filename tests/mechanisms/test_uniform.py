import numpy as np
import pytest
from support import case_type

from streamaudit import create_mechanism


def test_every_case_is_as_likely_as_any_other_and_the_budget_is_spent(site):
    types = [case_type(name, minimum=0) for name in "abc"]
    mechanism = create_mechanism(site.load(types, audit={"mechanism": "uniform"}), seed=1)
    plans = [mechanism.plan(cycle, {"a": 10, "b": 190, "c": 800}, 500) for cycle in range(1000)]
    quotas = np.array([list(plan.values()) for plan in plans])
    assert (quotas.sum(axis=1) == 50).all()
    assert quotas.mean(axis=0) == pytest.approx([0.5, 9.5, 40], abs=0.2)
