"""The baseline: after the minimums, any case is as likely to be inspected as any other."""

import numpy as np

from streamaudit.mechanisms.base import Choice, Mechanism
from streamaudit.mechanisms.loss import Limits, affordable


class UniformSample(Mechanism):
    def _choose(self, limits: Limits, generator: np.random.Generator) -> Choice:
        quotas = limits.floor.copy()
        while True:
            money = limits.unspent(quotas)
            room = (limits.cases - quotas) * (affordable(money, limits.cost) > 0)
            if not room.any():
                return Choice(quotas, "uniform")
            # As many as the money buys whichever types come up; the change goes round again.
            count = min(affordable(money, limits.cost[room > 0].max()), room.sum())
            quotas += generator.multivariate_hypergeometric(room, int(count))
