"""Brings the mechanism up to date with the ledger."""

from datetime import datetime

import sqlalchemy as sa

from streamaudit.audit.feedback.tallies import load_tallies, remembered
from streamaudit.audit.verdicts import findings
from streamaudit.config import Config
from streamaudit.mechanisms import Mechanism, create_mechanism
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger


def informed_mechanism(
    config: Config, ledger: Ledger, known_at: datetime, seed: int | None = None
) -> Mechanism:
    """The mechanism as the last close left it, told of each cycle that has had a verdict since."""
    mechanism = create_mechanism(config, seed)
    last = ledger.last_cycle()
    if last is None:
        return mechanism
    mechanism.restore(ledger.fact("mechanism"))
    verdicts, inspections = tables.verdicts.c, tables.inspections.c
    earlier, later = sorted([last.planned_for, known_at])  # the grace may have been shortened
    released = verdicts.held_until.between(earlier, later)
    judged = sa.select(verdicts.inspection).where((verdicts.seq > last.last_verdict) | released)
    changed = sa.select(inspections.cycle).where(inspections.id.in_(judged)).correlate(None)
    totals = findings(ledger, inspections.cycle.in_(changed), known_at=known_at)
    names = config.type_names
    for cycle, found in sorted(totals.items()):
        decided = {name: found.decided[name] for name in names}
        mechanism.observe(cycle, decided, {name: found.violations[name] for name in names})
    period = remembered(config, ledger)
    mechanism.hear([load_tallies(ledger, c.name, names, period) for c in config.channels])
    return mechanism
