"""A bandit that chooses among arms whose feedback is corrupted, late or missing."""

import math
import operator
from collections.abc import Sequence

import numpy as np

from streamaudit.mechanisms.loss import Counts, Floats
from streamaudit.privacy.algorithms import ALGORITHMS
from streamaudit.privacy.corruption import Arm, Inverses

_ROUNDS = 10


class Bandit:
    def __init__(
        self, algorithm: str, arms: Sequence[Arm], seed: int | None, discount: float
    ) -> None:
        if algorithm not in ALGORITHMS:
            raise ValueError(f"the algorithm should be one of {', '.join(ALGORITHMS)}")
        if not 0 < discount <= 1:
            raise ValueError("the discount should be above 0 and at most 1")
        self._scores, self._inverse = ALGORITHMS[algorithm], Inverses(arms)
        self._generator, self._discount = np.random.default_rng(seed), discount
        self._asked, self._answers, self._yeses = np.zeros((3, len(arms)))

    def choose(self) -> int:
        """The arm to ask next. The answer may come after further choices, or never."""
        for total in (self._asked, self._answers, self._yeses):
            total *= self._discount
        arm = int(self._scores(*self._evidence(), self._inverse, self._generator).argmax())
        self._asked[arm] += 1
        return arm

    def update(self, arm: int, feedback: bool) -> None:
        if not 0 <= operator.index(arm) < len(self._asked):
            raise ValueError(f"there is no arm {arm}")
        if feedback not in (True, False):
            raise ValueError("feedback is True or False")
        self._answers[arm] += 1
        self._yeses[arm] += feedback

    def _evidence(self) -> tuple[Floats, Floats]:
        """Each arm's count and mean, as if its questions had been answered at the usual rate.

        Otherwise an arm that never answers would stay unknown, and so attractive, for ever.
        """
        answers = self._answers
        yeses = np.where(self._inverse.decreasing, answers - self._yeses, self._yeses)
        usual = min((answers.sum() + 1) / (self._asked.sum() + 1), 1)
        missing = np.maximum(self._asked * usual - answers, 0)
        guessed = missing * (yeses + self._inverse.least) / (answers + 1)
        counts = answers + missing
        return counts, np.clip((yeses + guessed) / np.maximum(counts, 1e-300), 0, 1)


class BatchBandit(Bandit):
    """For a caller that keeps the totals itself, and asks many questions at once."""

    def recall(self, asked: Floats, answers: Floats, yeses: Floats) -> None:
        self._asked, self._answers, self._yeses = np.array([asked, answers, yeses], float)

    def choose_many(self, count: int, room: Counts) -> Counts:
        """How often to ask each arm, which is never more than its `room`."""
        chosen = np.zeros_like(room)
        while (left := count - chosen.sum()) > 0 and (chosen < room).any():
            shape = min(left, math.ceil(count / _ROUNDS)), len(room)
            counts, means = (np.broadcast_to(row, shape) for row in self._evidence())
            scores = self._scores(counts, means, self._inverse, self._generator)
            picks = np.where(chosen < room, scores, -np.inf).argmax(axis=1)
            more = np.minimum(np.bincount(picks, minlength=len(room)), room - chosen)
            chosen += more
            self._asked += more
        return chosen


def create_bandit(
    algorithm: str, arms: Sequence[Arm], seed: int | None = None, *, discount: float = 1.0
) -> Bandit:
    """`algorithm` is "ts-cf", "kl-ucb-cf", "ucb-cf" or "wrapper".

    An arm is a `RandomizedResponse`, a `Corruption`, or any strictly monotonic function from the
    hidden mean to the feedback's. With a `discount` below 1, each choice fades the past by that
    factor, for means that change.
    """
    return Bandit(algorithm, arms, seed, discount)
