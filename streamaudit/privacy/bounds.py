"""The paper's bounds on regret, without their terms in `sqrt(ln T)`."""

import math
from collections.abc import Sequence

from scipy.special import rel_entr

from streamaudit.privacy.corruption import Arm, mean_function


def divergence(p: float, q: float) -> float:
    """`d(p, q)`, between two Bernoulli distributions."""
    return float(rel_entr(p, q) + rel_entr(1 - p, 1 - q))


def lower_bound(means: Sequence[float], arms: Sequence[Arm], steps: int) -> float:
    """Theorem 1: `Σ Δ · ln T / d(g(μ), g(μ*))`. It is asymptotic, so a run may stay under it."""
    best = max(means)
    return math.log(steps) * sum(
        (best - mean) / divergence(g(mean), g(best))
        for mean, g in zip(means, map(mean_function, arms), strict=True)
        if mean < best
    )


def private_upper_bound(means: Sequence[float], epsilon: float, steps: int) -> float:
    """The corollary: `Σ 2 ln T / (Δ · ((e^ε - 1) / (e^ε + 1))²)`."""
    gaps = [max(means) - mean for mean in means]
    return sum(2 * math.log(steps) / (gap * math.tanh(epsilon / 2) ** 2) for gap in gaps if gap)
