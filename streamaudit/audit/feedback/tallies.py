"""Reads the totals of noisy answers, and journals those that can no longer change."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import sqlalchemy as sa

from streamaudit.config import Config
from streamaudit.mechanisms.intervals import Estimate
from streamaudit.privacy.tallies import Tallies
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

_FIGURES = ("answers", "suspicious", "if_clean", "if_violation", "asked")


@dataclass(frozen=True)
class Heard:
    """One channel's totals for one type."""

    asked: int
    answers: int
    rate: Estimate | None
    """Debiased. None below `privacy.minimum_answers`."""


def remembered(config: Config, ledger: Ledger) -> range:
    """The numbers of the cycles within the learning horizon."""
    number = tables.cycles.c.number
    latest = sa.select(number).order_by(number.desc()).offset(config.audit.learning_horizon - 1)
    return range(ledger.select(latest.limit(1)).scalar() or 0, 2**62)


def load_tallies(ledger: Ledger, channel: str, names: Sequence[str], period: range) -> Tallies:
    rows = [
        row
        for table in (tables.tallies, tables.open_tallies)
        for row in ledger.select(
            sa.select(table.c.cycle, table.c.type, *(table.c[name] for name in _FIGURES)).where(
                table.c.channel == channel,
                table.c.type.in_(names),
                table.c.cycle.between(period.start, period.stop - 1),
            )
        )
    ]
    cycles = np.unique(np.array([row.cycle for row in rows], np.int64))
    figures = np.zeros((len(_FIGURES), len(cycles), len(names)))
    for cycle, name, *values in rows:
        figures[:, cycles.searchsorted(cycle), names.index(name)] = values
    return Tallies(cycles, *figures)


def heard(config: Config, ledger: Ledger, period: range) -> dict[str, dict[str, Heard]]:
    """By channel and type."""
    names, least = config.type_names, config.privacy.minimum_answers
    results = {}
    for channel in config.channels:
        tallies = load_tallies(ledger, channel.name, names, period)
        asked, answers = (
            t.sum(axis=0).astype(int).tolist() for t in (tallies.asked, tallies.answers)
        )
        results[channel.name] = {
            name: Heard(asked[k], answers[k], tallies.rate(k) if answers[k] >= least else None)
            for k, name in enumerate(names)
        }
    return results


def answer_counts(ledger: Ledger) -> Counter[tuple[str, str]]:
    """By channel and type, over all time."""
    counts: Counter[tuple[str, str]] = Counter()
    for table in (tables.tallies, tables.open_tallies):
        labels = table.c.channel, table.c.type
        sums = ledger.select(sa.select(*labels, sa.func.sum(table.c.answers)).group_by(*labels))
        counts.update({(channel, name): int(answers) for channel, name, answers in sums})
    return counts


def close_tallies(ledger: Ledger, read_until: datetime) -> None:
    """Journal the totals of expired questions, and forget who answered them.

    An open tally stays out of the journal, whose order of rows would link each token to its bit.
    """
    table, tokens = tables.open_tallies, tables.tokens
    expired = table.c.expires < read_until
    rows = ledger.select(sa.select(table).where(expired).order_by(*table.primary_key)).all()
    if rows:
        ledger.add(tables.tallies, [row._asdict() for row in rows])
        ledger.change(table.delete().where(expired))
    for channel, cycle in {(row.channel, row.cycle) for row in rows}:
        ledger.change(tokens.delete().filter_by(channel=channel, cycle=cycle))
