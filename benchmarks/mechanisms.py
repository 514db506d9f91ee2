"""Scores each mechanism's saving over a simulated year as a share of a yardstick's."""

import argparse
import timeit
from dataclasses import replace
from itertools import count, product
from typing import get_args

import numpy as np
from hospitals import KINDS, hospital, on_all_cores

from streamaudit import create_mechanism
from streamaudit.config.values import MechanismName
from streamaudit.mechanisms.loss import LossModel
from streamaudit.mechanisms.spending import best_first, toward
from streamaudit.simulation.contest import play_mechanism
from streamaudit.simulation.world import World, play


def yardstick(kind: str, seed: int) -> float:
    """An oracle that is told each day's true rates.

    Against evaders that is no attainable mark, so there it covers all their types equally.
    """
    config, scenario = hospital(kind, seed)
    loss, world = LossModel(config), World(scenario, seed)
    for cycle in range(scenario.cycles):
        limits = loss.limits(world.begin(cycle), config.audit.budget)
        if scenario.staff == "evading":
            world.inspect(cycle, toward(limits, np.append(limits.cases[:-1], 0)))
        else:
            world.inspect(cycle, best_first(limits, loss.worth(world.rates[cycle])))
    return world.saving(config)


def saving(mechanism: MechanismName, kind: str, seed: int) -> float:
    config, scenario = hospital(kind, seed)
    return play_mechanism(mechanism, config, scenario, seed).saving(config)


def plan_milliseconds() -> tuple[float, float]:
    """`adaptive` with 40 types, after one year and after ten."""
    config, scenario = hospital("wide", 0)
    cases = dict(zip(config.type_names, scenario.volumes[0].astype(int).tolist(), strict=True))

    def after(cycles: int) -> float:
        mechanism, numbers = create_mechanism(config, 0), count(cycles)
        play(mechanism, config, replace(scenario, cycles=cycles), 0)
        times = timeit.repeat(
            lambda: mechanism.plan(next(numbers), cases, 2000), number=1, repeat=21
        )
        return 1000 * float(np.median(times))

    return after(365), after(3650)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hospitals", type=int, default=24, help="of each kind")
    parser.add_argument("--mechanism", action="append", choices=get_args(MechanismName))
    arguments = parser.parse_args()
    jobs = list(product(KINDS, range(arguments.hospitals)))
    marks = np.reshape(on_all_cores(yardstick, jobs), (len(KINDS), -1)).sum(axis=1)
    print(f"| mechanism | {' | '.join(KINDS)} |\n" + "|---" * (len(KINDS) + 1) + "|")
    for mechanism in arguments.mechanism or get_args(MechanismName):
        savings = on_all_cores(saving, [(mechanism, *job) for job in jobs])
        scores = np.reshape(savings, (len(KINDS), -1)).sum(axis=1) / marks
        print(f"| `{mechanism}` | {' | '.join(f'{score:.2f}' for score in scores)} |", flush=True)
    year, decade = plan_milliseconds()
    print(f"\nA plan for 40 types: {year:.1f} ms, and {decade / year:.2f} times that at ten years")


if __name__ == "__main__":
    main()
