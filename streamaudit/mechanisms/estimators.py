"""The paper's Algorithm 2: from the plan that was played, an estimate for every other."""

import numpy as np

from streamaudit.mechanisms.loss import Counts, Floats


def estimate_rates(decided: Counts, violations: Counts) -> Floats:
    """Each type's violation rate, or NaN where nothing is decided.

    Within a type the draw is uniform, so the share among the decided inspections is unbiased
    (Horvitz-Thompson). A pending inspection is left out, never counted as clean.
    """
    return np.where(decided > 0, violations / np.maximum(decided, 1), np.nan)
