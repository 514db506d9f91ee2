"""How a hidden mean shows in an arm's feedback: the paper's `g`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from streamaudit.mechanisms.loss import Floats
from streamaudit.randomized_response import RandomizedResponse


@dataclass(frozen=True)
class Corruption:
    """Any randomized response: the chance that the feedback is yes, by the true answer."""

    if_no: float
    if_yes: float

    def __post_init__(self) -> None:
        if not (0 <= self.if_no <= 1 and 0 <= self.if_yes <= 1) or self.if_no == self.if_yes:
            raise ValueError("if_no and if_yes should be two different probabilities")

    def feedback_mean(self, mean: float) -> float:
        return self.if_no + mean * (self.if_yes - self.if_no)

    def then(self, other: "Corruption | RandomizedResponse") -> "Corruption":
        return Corruption(other.feedback_mean(self.if_no), other.feedback_mean(self.if_yes))


Arm = Corruption | RandomizedResponse | Callable[[float], float]

_MEANS = np.linspace(0, 1, 513)
_REACH = 8  # how far outside [0, 1] a feedback mean is still told apart


def mean_function(arm: Arm) -> Callable[[float], float]:
    return arm.feedback_mean if isinstance(arm, Corruption | RandomizedResponse) else arm


class Inverses:
    """Every arm's `g⁻¹` at once. The arms lie along the last axis, or the last two of a `shape`.

    Where `g` decreases, feedback is counted the other way round, so that each `g` here increases.
    Past its ends an inverse goes on in a straight line. Clipping would make hopeful arms tie.
    """

    def __init__(self, arms: Sequence[Arm], shape: tuple[int, ...] = (-1,)) -> None:
        if not len(arms):
            raise ValueError("a bandit needs at least one arm")
        table = np.array([[*map(mean_function(arm), _MEANS.tolist())] for arm in arms], float)
        decreasing = table[:, 0] > table[:, -1]
        table[decreasing] = 1 - table[decreasing]
        usable = (np.diff(table) > 0).all(axis=1) & (table[:, 0] >= 0) & (table[:, -1] <= 1)
        if not usable.all():
            raise ValueError(
                f"arm {usable.argmin()}: g should be strictly monotonic, within [0, 1]"
            )
        self.decreasing = decreasing.reshape(shape)
        self.least = table[:, 0].reshape(shape)
        """`g(0)`."""

        slopes = (table[:, -1] - table[:, 0])[:, None]
        below, above = (-_REACH - table[:, :1]) / slopes, 1 + (_REACH - table[:, -1:]) / slopes
        means = np.hstack([below, np.tile(_MEANS, (len(arms), 1)), above])
        feedback = np.pad(table, [(0, 0), (1, 1)], constant_values=(-_REACH, _REACH))
        # The arms' tables stand end to end, so that one interpolation serves them all.
        shifts = 3.0 * _REACH * np.arange(len(arms))
        self._shifts = shifts.reshape(shape)
        self._feedback, self._means = (feedback + shifts[:, None]).ravel(), means.ravel()

    def __call__(self, feedback: Floats) -> Floats:
        return np.interp(np.minimum(feedback, _REACH) + self._shifts, self._feedback, self._means)
