"""The two experiments of *Corrupt Bandits for Preserving Local Privacy*."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from streamaudit.mechanisms.loss import Counts, Floats
from streamaudit.privacy.algorithms import ALGORITHMS, Algorithm
from streamaudit.privacy.bounds import lower_bound, private_upper_bound
from streamaudit.privacy.corruption import Arm, Corruption, Inverses, mean_function
from streamaudit.randomized_response import RandomizedResponse

MEANS = [0.9, *[0.6] * 9]
EPSILONS = [1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8]
# The slides do not give their fixed corruption. Under this one, the best arm's feedback is lowest.
FIXED: list[Arm] = [Corruption(0.3, 0.6), *[Corruption(0.1, 0.9)] * 9]
_POINTS = 100


@dataclass(frozen=True)
class Experiments:
    """Mean regret, by algorithm or bound."""

    steps: Counts
    by_step: dict[str, Floats]
    """Under the fixed corruption."""
    by_epsilon: dict[str, Floats]
    """After the last step."""

    def table(self) -> dict[str, dict[str, float]]:
        """The regret after the last step, by corruption."""
        private = {
            f"ε = {epsilon:g}": {name: float(row[index]) for name, row in self.by_epsilon.items()}
            for index, epsilon in enumerate(EPSILONS)
        }
        return private | {"fixed": {name: float(row[-1]) for name, row in self.by_step.items()}}


def run_experiments(
    steps: int,
    runs: int,
    seed: int,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> Experiments:
    private: list[list[Arm]] = [[RandomizedResponse(e)] * len(MEANS) for e in EPSILONS]
    marks = np.unique(np.linspace(1, steps, _POINTS).astype(np.int64))
    by_step, by_epsilon = {}, {}
    for done, (name, algorithm) in enumerate(ALGORITHMS.items(), 1):
        regrets = mean_regrets(algorithm, [FIXED, *private], marks, runs, seed)
        by_step[name], by_epsilon[name] = regrets[:, 0], regrets[-1, 1:]
        on_progress(done, len(ALGORITHMS))
    by_step["lower bound"] = np.array([lower_bound(MEANS, FIXED, mark) for mark in marks])
    by_epsilon["lower bound"] = np.array([lower_bound(MEANS, arms, steps) for arms in private])
    by_epsilon["corollary"] = np.array([private_upper_bound(MEANS, e, steps) for e in EPSILONS])
    return Experiments(marks, by_step, by_epsilon)


def mean_regrets(
    algorithm: Algorithm, problems: Sequence[Sequence[Arm]], marks: Counts, runs: int, seed: int
) -> Floats:
    """By mark and problem. All the runs advance together. Every `g` must increase."""
    generator, shape = np.random.default_rng(seed), (runs, len(problems), len(MEANS))
    inverse = Inverses([arm for arms in problems for arm in arms], shape[1:])
    chances = [
        [mean_function(arm)(mean) for arm, mean in zip(arms, MEANS, strict=True)]
        for arms in problems
    ]
    counts, yeses = np.zeros((2, *shape))
    regrets = []
    for span in np.diff(marks, prepend=0):
        for _ in range(span):
            scores = algorithm(counts, yeses / np.maximum(counts, 1), inverse, generator)
            pulled = scores.argmax(axis=-1, keepdims=True) == np.arange(len(MEANS))
            counts += pulled
            yeses += pulled & (generator.random((*shape[:2], 1)) < chances)
        regrets.append((counts @ (max(MEANS) - np.array(MEANS))).mean(axis=0))
    return np.array(regrets)
