"""The baseline: after the minimums, any case is as likely to be inspected as any other."""

import numpy as np

from streamaudit.mechanisms.base import Mechanism
from streamaudit.mechanisms.loss import Counts, Floats, Limits, affordable


class UniformSample(Mechanism):
    def _choose(
        self, cycle: int, limits: Limits, generator: np.random.Generator
    ) -> tuple[Counts, Floats]:
        quotas = limits.floor.copy()
        while True:
            money = limits.unspent(quotas)
            room = (limits.cases - quotas) * (affordable(money, limits.cost) > 0)
            if not room.any():
                return quotas, quotas.astype(float)
            # As many as the money buys whichever types come up; the change goes round again.
            count = min(affordable(money, limits.cost[room > 0].max()), room.sum())
            quotas += generator.multivariate_hypergeometric(room, int(count))
