"""What every mechanism must do."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import case_type

from streamaudit import create_mechanism

TYPES = [case_type("a", cost=15), case_type("b"), case_type("c")]
CASES = {"a": 20, "b": 50, "c": 5000}
RATES = {"a": 0.02, "b": 0.3, "c": 0.001}


@pytest.fixture(params=["rma", "uniform"])
def create(request, site):
    def create(types=TYPES, seed=7, **audit):
        return create_mechanism(site.load(types, audit={"mechanism": request.param} | audit), seed)

    return create


def play(mechanism, cycles, cases=CASES, rates=RATES):
    plans = []
    for cycle in cycles:
        quotas = mechanism.plan(cycle, cases, 300)
        chance = np.random.default_rng(cycle)
        mechanism.observe(cycle, quotas, {t: chance.binomial(quotas[t], rates[t]) for t in cases})
        plans.append(quotas)
    return plans


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0.1, 3, 10, 250]),
            st.sampled_from([0, 1, 1, 4]),
            st.sampled_from([None, None, [2, 30]]),
            st.sampled_from([0, 1, 3, 40, 100_000]),
        ),
        min_size=1,
        max_size=5,
    ),
    st.booleans(),
    st.sampled_from([0, 0.3, 25, 600, 1e9]),
)
def test_plans_keep_to_minimums_cases_and_budget(create, rows, first_in_full, budget):
    types = [
        case_type(f"t{n}", cost=cost, minimum="all" if first_in_full and n == 0 else minimum)
        | ({"levels": levels} if levels else {})
        for n, (cost, minimum, levels, _) in enumerate(rows)
    ]
    cost, cases = np.array([row[0] for row in rows]), np.array([row[3] for row in rows])
    floor = np.minimum([10**9 if t["minimum"] == "all" else t["minimum"] for t in types], cases)
    mechanism = create(types)
    for cycle in range(4):
        plan = mechanism.plan(cycle, {f"t{n}": count for n, count in enumerate(cases)}, budget)
        assert all(type(quota) is int for quota in plan.values())
        quotas = np.array(list(plan.values()))
        assert (floor <= quotas).all()
        assert (quotas <= cases).all()
        assert quotas @ cost <= budget * (1 + 1e-9) or (quotas == floor).all()
        mechanism.observe(cycle, plan, {name: quota // 2 for name, quota in plan.items()})


def test_the_seed_decides_the_plans(create):
    cases = {"a": 50, "b": 50, "c": 50}
    assert play(create(), range(20), cases) == play(create(), range(20), cases)
    assert play(create(), range(20), cases) != play(create(seed=8), range(20), cases)


def test_a_restored_mechanism_plans_exactly_as_the_original(create):
    original = create()
    play(original, range(30))
    restored = create()
    restored.restore(json.loads(json.dumps(original.state())))
    assert play(restored, range(30, 60)) == play(original, range(30, 60))
    assert restored.state() == original.state()


def test_the_last_totals_for_a_cycle_replace_the_earlier_ones(create):
    direct, winding = create(), create()
    plans = [direct.plan(cycle, CASES, 300) for cycle in range(0, 60, 3)]
    for cycle in range(0, 60, 3):
        winding.plan(cycle, CASES, 300)
    for cycle, quotas in zip(range(0, 60, 3), plans, strict=True):
        direct.observe(cycle, quotas, {"b": quotas["b"]})
    for cycle, quotas in reversed(list(zip(range(0, 60, 3), plans, strict=True))):
        winding.observe(cycle, {"a": 1}, {"a": 1})
        winding.observe(cycle, quotas, {"c": quotas["c"]})
        winding.observe(cycle, quotas, {"b": quotas["b"]})
        winding.observe(cycle, quotas, {"b": quotas["b"]})
    assert play(winding, range(60, 80)) == play(direct, range(60, 80))


def test_totals_past_the_learning_horizon_are_ignored(create):
    mechanism = create(learning_horizon=5)
    play(mechanism, range(10))
    before = mechanism.state()
    mechanism.observe(2, {"a": 1}, {"a": 1})
    assert mechanism.state() == before


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda m: m.plan(5, CASES, 300), "does not come after"),
        (lambda m: m.plan(6, {"d": 1}, 300), "no type named 'd'"),
        (lambda m: m.plan(6, {"a": -1}, 300), "negative"),
        (lambda m: m.plan(6, CASES, float("nan")), "budget"),
        (lambda m: m.observe(6, {}, {}), "never planned"),
        (lambda m: m.observe(5, {"a": 1}, {"a": 2}), "violations <= decided"),
        (lambda m: m.observe(5, {"a": 21}, {}), "decided <= quota"),
    ],
)
def test_a_callers_mistake_is_refused_and_changes_nothing(create, mistake, complaint):
    mechanism = create()
    play(mechanism, [5])
    before = mechanism.state()
    with pytest.raises(ValueError, match=complaint):
        mistake(mechanism)
    assert mechanism.state() == before
