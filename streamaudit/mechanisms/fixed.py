"""The hospital's present practice: the same quotas, or shares of the budget, in every cycle."""

import numpy as np

from streamaudit.config import Config
from streamaudit.mechanisms.base import Choice, Mechanism
from streamaudit.mechanisms.loss import Counts, Limits, affordable
from streamaudit.mechanisms.spending import toward


def practice(config: Config, limits: Limits) -> Counts:
    """A type with neither a fixed quota nor a fixed share gets its minimum."""
    quotas = np.array([t.fixed_quota or 0 for t in config.types])
    shares = np.array([t.fixed_share or 0 for t in config.types])
    return toward(limits, quotas + affordable(shares * limits.budget, limits.cost))


class FixedPractice(Mechanism):
    def _choose(self, limits: Limits, generator: np.random.Generator) -> Choice:
        return Choice(practice(self._config, limits), "fixed")
