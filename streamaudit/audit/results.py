"""Reads back what closed cycles planned, found and cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from streamaudit.audit.outside_reports import reports_with_cases
from streamaudit.audit.verdicts import findings, standing_verdict
from streamaudit.mechanisms.history import History
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

ALL_CYCLES = range(2**62)


@dataclass(frozen=True)
class RealisedLoss:
    """In money, at the prices that held in each cycle."""

    inspections: float
    found: float
    outside: float
    """Reported cases, each once, unless the audit has found that violation too."""


def results_version(ledger: Ledger) -> tuple[int, ...]:
    """Results take time to compute, and change only when this does."""
    return tuple(map(ledger.last_seq, (tables.cycles, tables.verdicts, tables.outside_reports)))


def load_history(
    ledger: Ledger, names: Sequence[str], period: range = ALL_CYCLES, latest: int | None = None
) -> History:
    """The named types' counts in the period's cycles, or in the `latest` of them."""
    cycles, plans = tables.cycles.c, tables.plans.c
    closed = sa.select(cycles.number, cycles.budget).where(_within(cycles.number, period))
    rows = ledger.select(closed.order_by(cycles.number.desc()).limit(latest)).all()[::-1]
    if not rows:
        return History.empty(len(names))
    period = range(rows[0].number, period.stop)
    row_of = {row.number: index for index, row in enumerate(rows)}
    column_of = {name: index for index, name in enumerate(names)}
    found = findings(ledger, _within(tables.inspections.c.cycle, period))
    counts = np.zeros((4, len(rows), len(names)), np.int64)
    planned = sa.select(plans.cycle, plans.type, plans.cases, plans.quota)
    for cycle, name, cases, quota in ledger.select(planned.where(_within(plans.cycle, period))):
        if name in column_of:
            verdicts = found[cycle].decided[name], found[cycle].violations[name]
            counts[:, row_of[cycle], column_of[name]] = cases, quota, *verdicts
    numbers, budgets = map(np.array, zip(*rows, strict=True))
    return History.of(numbers, budgets, *counts)


def realised_loss(ledger: Ledger, period: range = ALL_CYCLES) -> RealisedLoss:
    plans, inspections = tables.plans.c, tables.inspections.c
    spent = sa.select(sa.func.sum(plans.quota * plans.cost)).where(_within(plans.cycle, period))
    found = (
        sa.select(sa.func.sum(plans.loss_internal))
        .join(
            tables.inspections,
            (inspections.cycle == plans.cycle) & (inspections.type == plans.type),
        )
        .where(_within(plans.cycle, period), standing_verdict() == "violation")
    )
    reported = {
        (report.cycle, report.user, report.patient): report.type
        for report in reports_with_cases(ledger)
        if report.cycle in period and report.verdict != "violation"
    }
    outside = 0.0
    for (cycle, _, _), name in reported.items():
        # A report with no case is priced as the last type, which takes everything else.
        its_plan = [plans.cycle == cycle, plans.type == name] if name else []
        price = sa.select(plans.loss_external).where(*its_plan).order_by(plans.seq.desc()).limit(1)
        outside += ledger.select(price).scalar() or 0
    return RealisedLoss(
        ledger.select(spent).scalar() or 0.0, ledger.select(found).scalar() or 0.0, outside
    )


def _within(cycle: sa.ColumnElement[int], period: range) -> sa.ColumnElement[bool]:
    return (period.start <= cycle) & (cycle < period.stop)
