"""What people's answers suggest of the rates, and how far the verdicts say to trust it.

A channel is taken to report `offset + trust · rate`, plus noise. People who accuse at random raise
the offset, and violators who deny lower the trust. Both are learnt by comparing with the verdicts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import softmax

from streamaudit.mechanisms.history import History
from streamaudit.mechanisms.loss import Counts, Floats

_BLOCK_CYCLES = 10
_USUAL_RATE = 0.015
_TYPE_INSPECTIONS = 15  # that the usual rate is worth, for a type
_BLOCK_INSPECTIONS = 30  # that a type's rate is worth, for one block of its cycles
_CHANNEL_OFFSET = 0.1  # its standard deviation, before any answer

# The hypotheses, each with its first belief: the trust, and how far a type's own offset may stray.
_TRUST = {0: 0.3, 0.25: 0.1, 0.5: 0.1, 0.75: 0.1, 1: 0.34, 1.5: 0.04, 2: 0.02}
_STRAY = {0.001: 0.8, 0.01: 0.1, 0.05: 0.1}
_TRUSTS, _STRAYS = np.array(list(product(_TRUST, _STRAY))).T
_FIRST_BELIEF = np.outer(list(_TRUST.values()), list(_STRAY.values())).ravel()


@dataclass(frozen=True)
class Hints:
    """One channel's answers, by cycle and type."""

    cycles: Counts
    answers: Floats
    suspicious: Floats
    """The answers that, as they came, point to a violation."""
    if_clean: Floats
    """The chance of such an answer on a clean case."""
    if_violation: Floats

    def gains(self) -> Floats:
        return np.where(self.answers > 0, self.if_violation - self.if_clean, 1)

    def rates(self) -> Floats:
        """Unbiased, and so not always between 0 and 1."""
        return (self.suspicious / np.maximum(self.answers, 1) - self.if_clean) / self.gains()

    def aligned(self, history: History) -> "Hints":
        """In the history's rows."""
        _, rows, own = np.intersect1d(history.cycles, self.cycles, return_indices=True)
        figures = self.answers, self.suspicious, self.if_clean, self.if_violation
        aligned = np.zeros((len(figures), *history.cases.shape))
        aligned[:, rows] = [figure[own] for figure in figures]
        return Hints(history.cycles, *aligned)


def weigh_hints(channels: Sequence[Hints], history: History, exposure: Floats) -> list[Hints]:
    """In the history's rows, with the chances that were assumed replaced by those learnt."""
    weighed = []
    for hints in (channel.aligned(history) for channel in channels):
        if hints.answers.any():
            share = (hints.suspicious.sum(axis=0) + 1) / (hints.answers.sum(axis=0) + 2)
            gains = hints.gains()
            precisions = hints.answers * gains**2 / (share * (1 - share))
            trust, offsets = calibrate(hints.rates(), precisions, history.violations, exposure)
            if_clean = hints.if_clean + gains * offsets
            weighed.append(replace(hints, if_clean=if_clean, if_violation=if_clean + gains * trust))
    return weighed


def calibrate(
    rates: Floats, precisions: Floats, violations: Counts, exposure: Floats
) -> tuple[float, Floats]:
    """The channel's trust, and each type's offset: a regression with nested random effects.

    Axes below are: hypothesis, block of cycles, type.
    """
    starts = np.arange(0, len(rates), _BLOCK_CYCLES)
    weights, sums, found, seen = np.add.reduceat(
        [precisions, precisions * rates, violations, exposure], starts, axis=1
    )
    type_seen, block_seen = seen.sum(axis=0) + _TYPE_INSPECTIONS, seen + _BLOCK_INSPECTIONS
    type_rates = (found.sum(axis=0) + _TYPE_INSPECTIONS * _USUAL_RATE) / type_seen
    known = (found + _BLOCK_INSPECTIONS * type_rates) / block_seen

    trusts = _TRUSTS[:, None, None]
    errors = sums / np.maximum(weights, 1e-300) - trusts * known
    widening = 1 + weights * trusts**2 * np.maximum(known, _USUAL_RATE) / block_seen
    weights = weights / widening
    evidence = -0.5 * (weights * errors**2 + np.log(widening)).sum(axis=(1, 2))

    # A type's errors share its own offset, and whatever the verdicts have wrong of its rate.
    total, pull = weights.sum(axis=1), (weights * errors).sum(axis=1)
    shared = _STRAYS[:, None] ** 2 + trusts[:, 0] ** 2 * type_rates / type_seen
    kept = 1 / (1 + total * shared)
    evidence += 0.5 * (pull**2 * shared * kept + np.log(kept)).sum(axis=1)
    # All types share the channel's offset.
    all_total, all_pull = (
        (total * kept).sum(axis=1) + _CHANNEL_OFFSET**-2,
        (pull * kept).sum(axis=1),
    )
    evidence += 0.5 * (all_pull**2 / all_total - np.log(all_total))

    common = (all_pull / all_total)[:, None]
    offsets = common + _STRAYS[:, None] ** 2 * kept * (pull - total * common)
    belief = softmax(evidence + np.log(_FIRST_BELIEF))
    return float(belief @ _TRUSTS), belief @ offsets
