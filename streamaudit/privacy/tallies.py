"""A channel's totals, which are all that is known of its answers."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from streamaudit.mechanisms.hints import Hints
from streamaudit.mechanisms.intervals import TAIL, Estimate
from streamaudit.mechanisms.loss import Floats

_Z = NormalDist().inv_cdf(1 - TAIL)


@dataclass(frozen=True)
class Tallies(Hints):
    asked: Floats

    def rate(self, column: int) -> Estimate:
        """The debiased share of violations, with Wilson's interval. It needs an answer."""
        answers = self.answers[:, column]
        n = answers.sum()
        low, high = (answers @ ends[:, column] / n for ends in (self.if_clean, self.if_violation))
        share = self.suspicious[:, column].sum() / n
        middle = (share + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
        half = _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
        ends = (np.array([share, middle - half, middle + half]) - low) / (high - low)
        return Estimate(*np.clip(ends, 0, 1).tolist())
