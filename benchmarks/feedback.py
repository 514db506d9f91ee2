"""How private feedback changes `adaptive`'s score, when people are honest and when they are not."""

import argparse
import math
from itertools import product

import numpy as np
from hospitals import hospital, on_all_cores
from mechanisms import yardstick

from streamaudit import RandomizedResponse, create_mechanism
from streamaudit.config.feedback import Channel
from streamaudit.privacy.allotment import Allotment, corruption
from streamaudit.privacy.tallies import Tallies
from streamaudit.simulation.world import World

KINDS = ["steady", "shifting", "bursting"]
EPSILONS = [0.5, 1, 2, 4]
# The chance of a suspicious answer before the coin: on a clean case, and on a violation.
PEOPLE = {
    "honest": (0, 1),
    "every violator denies": (0, 0),
    "a fifth answer at random": (0.1, 0.9),
    "a fifth always accuse": (0.2, 1),
}


def saving(
    kind: str, seed: int, epsilon: float, people: str, questions: int, response_rate: float
) -> float:
    """The channel assumes honest people. An answer comes a cycle after its question, or never."""
    config, scenario = hospital(kind, seed)
    names, world = config.type_names, World(scenario, seed)
    history, mechanism = world.history, create_mechanism(config, seed)
    channel = Channel(name="c", audience="user", text="?", questions=1, epsilon=epsilon)
    assumed, coin = corruption(channel, names[0]), RandomizedResponse(epsilon)
    if_clean, if_violation = map(coin.feedback_mean, PEOPLE[people])
    table = np.zeros((5, *history.cases.shape))
    table[2], table[3] = assumed.if_no, assumed.if_yes
    chance = np.random.default_rng([seed, 5])

    for cycle in range(scenario.cycles):
        cases, known = world.begin(cycle), max(cycle - 1, 0)
        tallies = Tallies(history.cycles[:known], *table[:, :known])
        mechanism.hear([tallies])
        by_name = dict(zip(names, cases.tolist(), strict=True))
        quotas = mechanism.plan(cycle, by_name, config.audit.budget)
        for past in world.inspect(cycle, np.array(list(quotas.values()))):
            totals = history.decided[past].tolist(), history.violations[past].tolist()
            mechanism.observe(past, *(dict(zip(names, row, strict=True)) for row in totals))
        if questions:
            allotment = Allotment(channel, names, tallies, int(chance.integers(2**62)))
            asked = allotment.allot(questions, cases)
            answers, violations = chance.binomial(asked, response_rate), world.violations[cycle]
            guilty = chance.hypergeometric(violations, cases - violations, answers)
            suspicious = chance.binomial([guilty, answers - guilty], [[if_violation], [if_clean]])
            table[[0, 1, 4], cycle] = answers, suspicious.sum(axis=0), asked
    return world.saving(config)


def answers_per_inspection(epsilon: float, rate: float) -> float:
    """How many honest noisy answers tell as much of a rate as one verdict, by their variances."""
    gain = math.tanh(epsilon / 2)
    noisy = (1 - gain) / 2 + gain * rate
    return noisy * (1 - noisy) / (gain**2 * rate * (1 - rate))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hospitals", type=int, default=24, help="of each kind")
    parser.add_argument("--questions", type=int, default=1500, help="in each cycle")
    parser.add_argument("--response-rate", type=float, default=0.8)
    parser.add_argument("--epsilon", type=float, action="append")
    parser.add_argument("--people", action="append", choices=PEOPLE)
    arguments = parser.parse_args()
    jobs, shape = list(product(KINDS, range(arguments.hospitals))), (len(KINDS), -1)
    marks = np.reshape(on_all_cores(yardstick, jobs), shape).mean(axis=1, keepdims=True)

    def scores(epsilon: float, people: str, questions: int) -> np.ndarray:
        setting = epsilon, people, questions, arguments.response_rate
        savings = np.reshape(on_all_cores(saving, [job + setting for job in jobs]), shape)
        return np.asarray(savings / marks)

    without = scores(1, "honest", 0)
    print(f"| people | ε | {' | '.join(KINDS)} |\n" + "|---" * (len(KINDS) + 2) + "|")
    print(f"| no feedback | | {' | '.join(f'{score:.3f}' for score in without.mean(axis=1))} |")
    for people, epsilon in product(arguments.people or PEOPLE, arguments.epsilon or EPSILONS):
        gains = scores(epsilon, people, arguments.questions) - without
        cells = [f"{g.mean():+.3f} ± {g.std(ddof=1) / np.sqrt(len(g)):.3f}" for g in gains]
        print(f"| {people} | {epsilon:g} | {' | '.join(cells)} |", flush=True)
    worth = [f"{answers_per_inspection(e, 0.01):,.0f} at ε = {e}" for e in EPSILONS]
    print(f"\nAnswers that equal one inspection, at a rate of 1%: {', '.join(worth)}")


if __name__ == "__main__":
    main()
