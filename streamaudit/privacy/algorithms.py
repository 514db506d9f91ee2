"""The algorithms of *Corrupt Bandits for Preserving Local Privacy*. Each scores every arm.

They take each arm's number of answers and the share of them that were yes. The last axis is the
arm, and any others are independent runs. The exploration function is `f(t) = ln t`.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from streamaudit.mechanisms.loss import Floats
from streamaudit.privacy.corruption import Inverses

Algorithm = Callable[[Floats, Floats, Inverses, Generator], Floats]

_TINY = 1e-9
_NEWTON_STEPS = 5


def kl_ucb_cf(counts: Floats, means: Floats, inverse: Inverses, generator: Generator) -> Floats:
    """`max {q : N · d(λ, g(q)) <= f(t)}`."""
    return _untried_first(counts, inverse(kl_upper(means, _allowance(counts))), generator)


def ucb_cf(counts: Floats, means: Floats, inverse: Inverses, generator: Generator) -> Floats:
    """`g⁻¹(λ + sqrt(f(t) / 2N))`."""
    return _untried_first(counts, inverse(means + np.sqrt(_allowance(counts) / 2)), generator)


def ts_cf(counts: Floats, means: Floats, inverse: Inverses, generator: Generator) -> Floats:
    """`g⁻¹(θ)`, with `θ` drawn from the Beta posterior of the feedback's mean."""
    return inverse(generator.beta(1 + counts * means, 1 + counts * (1 - means)))


def wrapper(counts: Floats, means: Floats, inverse: Inverses, generator: Generator) -> Floats:
    """The baseline: plain UCB on inverted feedback, which is noisier than it assumes."""
    if_no, if_yes = (inverse(np.full_like(inverse.least, bit)) for bit in (0, 1))
    rewards = if_no + means * (if_yes - if_no)
    return _untried_first(counts, rewards + np.sqrt(_allowance(counts) / 2), generator)


ALGORITHMS: dict[str, Algorithm] = {
    "kl-ucb-cf": kl_ucb_cf,
    "ucb-cf": ucb_cf,
    "ts-cf": ts_cf,
    "wrapper": wrapper,
}


def kl_upper(p: Floats, allowance: Floats) -> Floats:
    """The greatest `q` with `d(p, q) <= allowance`.

    `d` is convex in `q`, so Newton's method descends to it from any upper bound.
    """
    p = np.clip(p, _TINY, 1 - _TINY)
    rest = 1 - p
    level = allowance - p * np.log(p) - rest * np.log(rest)
    highest = np.minimum(1 - np.exp(-level / rest), 1 - _TINY / 2)
    q = np.minimum(p + np.sqrt(allowance / 2), highest)
    for _ in range(_NEWTON_STEPS):
        excess = -p * np.log(q) - rest * np.log1p(-q) - level
        q -= np.maximum(excess, 0) * q * (1 - q) / (q - p)
    return q


def _allowance(counts: Floats) -> Floats:
    """`f(t) / N`."""
    return np.log(np.maximum(counts.sum(axis=-1, keepdims=True), 2)) / np.maximum(counts, _TINY)


def _untried_first(counts: Floats, scores: Floats, generator: Generator) -> Floats:
    """Chance breaks ties, so that no arm gains from its place in the list."""
    return np.where(counts > 0, scores + _TINY * generator.random(scores.shape), np.inf)
