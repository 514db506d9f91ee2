"""Simulated hospitals of eight kinds. Each seed gives other sizes, prices, rates and dates."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

import numpy as np

from streamaudit import Config
from streamaudit.simulation.world import Scenario

R = TypeVar("R")

KINDS: dict[str, dict[str, Any]] = {
    "steady": {},
    "rare": {},
    "shifting": {"staff": "shifting"},
    "bursting": {"staff": "bursting"},
    "delayed": {"verdict_delay": 14, "verdicts_lost": 0.1},
    "slow": {"verdict_delay": 2, "investigation_delay": 30},
    "wide": {},
    "evading": {"staff": "evading"},
}


def hospital(kind: str, seed: int) -> tuple[Config, Scenario]:
    random = np.random.default_rng([seed, 2026])
    flagged = 39 if kind == "wide" else int(random.integers(5, 10))
    volumes = np.append(np.exp(random.uniform(np.log(10), np.log(300), flagged)), 20_000)
    rates = np.append(np.minimum(random.lognormal(np.log(0.012), 1.3, flagged), 0.3), 0.0002)
    severities = np.append(random.choice([1, 1, 1, 2, 5], flagged), 1)
    budget = round(random.uniform(50, 100) * (flagged + 1))
    types = [
        {
            "name": f"type_{index}",
            "cost": int(random.choice([10, 10, 15, 20])),
            "loss_internal": 500 * severity,
            "loss_external": 20_000 * severity,
            "fixed_share": 1 / len(volumes),
        }
        for index, severity in enumerate(severities.tolist())
    ]
    config = Config.model_validate({"audit": {"budget": budget}, "types": types})
    week = np.outer([1, 1, 1, 1, 1, 0.4, 0.4], volumes)
    rates *= 0.2 if kind == "rare" else 1
    return config, Scenario(week, np.full(7, float(budget)), rates, **KINDS[kind])


def on_all_cores(work: Callable[..., R], jobs: Iterable[tuple[object, ...]]) -> list[R]:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the processes fill the cores already
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(work, *zip(*jobs, strict=True)))
