"""Metrics on what was planned and found."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import get_args

import sqlalchemy as sa
from prometheus_client.core import Metric

from streamaudit.audit.audit import Audit
from streamaudit.audit.classify.directory import shrinkage
from streamaudit.audit.results import load_history, realised_loss
from streamaudit.audit.verdicts import standing_verdict
from streamaudit.config import Config
from streamaudit.mechanisms.history import History
from streamaudit.mechanisms.intervals import Estimate, estimate_type
from streamaudit.mechanisms.regret import estimate_regret
from streamaudit.model import Decision
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger
from streamaudit.web.metrics.families import ends, metric, timestamp


def result_metrics(audit: Audit, ledger: Ledger) -> list[Metric]:
    return [*_cycles(audit, ledger), *_reviews(audit, ledger), *_estimates(audit, ledger)]


def _cycles(audit: Audit, ledger: Ledger) -> Iterator[Metric]:
    cycles, plans, last = tables.cycles.c, tables.plans.c, ledger.last_cycle()
    closed = ledger.select(sa.select(sa.func.count(cycles.seq))).scalar_one()
    over = ledger.select(sa.select(sa.func.count()).where(cycles.over_budget)).scalar_one()
    yield metric("cycles_closed_total", "Cycles that were planned and drawn.", closed)
    yield metric("cycles_over_budget_total", "Cycles whose minimums broke the budget.", over)
    in_last = plans.cycle == (last.number if last else None)
    spent = ledger.select(sa.select(sa.func.sum(plans.quota * plans.cost)).where(in_last)).scalar()
    yield metric(
        "last_cycle_budget", "The last planned cycle's budget.", last.budget if last else 0
    )
    yield metric("last_cycle_spent", "What the last cycle's inspections cost.", spent or 0)
    yield metric(
        "last_cycle_over_budget",
        "1 if the last cycle's minimums broke the budget.",
        bool(last and last.over_budget),
    )
    columns = {"staff": cycles.unknown_users, "patients": cycles.unknown_patients}
    misses = {
        (table,): ledger.select(sa.select(sa.func.sum(column))).scalar() or 0
        for table, column in columns.items()
    }
    yield metric("directory_misses_total", "Events whose id is not in the table.", misses, "table")
    shares = {
        (table,): getattr(last, column.name) / max(last.events, 1) if last else 0
        for table, column in columns.items()
    }
    yield metric(
        "last_cycle_directory_miss_ratio",
        "The share of the last cycle's events whose id is not in the table.",
        shares,
        "table",
    )
    sizes = sa.select(cycles.directory_sizes).order_by(cycles.seq.desc()).limit(2)
    last_two: list[dict[str, int]] = [*ledger.select(sizes).scalars(), {}, {}]
    now, before = last_two[:2]
    gone, settings = shrinkage(before, now), audit.config.directory.paths()
    yield metric(
        "directory_rows",
        "The table's size at the last close.",
        {(t,): now.get(t, 0) for t in settings},
        "table",
    )
    yield metric(
        "directory_shrink_ratio",
        "The share of the table that went between the last two closes.",
        {(t,): gone.get(t, 0) for t in settings},
        "table",
    )
    excluded = ledger.select(sa.select(sa.func.sum(cycles.excluded))).scalar() or 0
    yield metric("excluded_events_total", "Events that belong to no case.", excluded)
    for name, meaning, column, condition in (
        ("cases_total", "Cases in closed cycles.", plans.cases, sa.true()),
        ("inspections_total", "Cases drawn for review.", plans.quota, sa.true()),
        ("rule_errors_total", "Events on which a rule failed.", plans.rule_errors, sa.true()),
        ("last_cycle_cases", "Cases in the last planned cycle.", plans.cases, in_last),
        ("last_cycle_quota", "The quota in the last planned cycle.", plans.quota, in_last),
    ):
        sums = sa.select(plans.type, sa.func.sum(column)).where(condition).group_by(plans.type)
        by_type = {row[0]: row[1] for row in ledger.select(sums)}
        values = {(t,): by_type.get(t, 0) for t in audit.config.type_names}
        yield metric(name, meaning, values, "type")


def _reviews(audit: Audit, ledger: Ledger) -> Iterator[Metric]:
    judged = sa.select(tables.inspections.c.type, standing_verdict().label("verdict")).subquery()
    rows = ledger.select(sa.select(judged, sa.func.count()).group_by(*judged.c))
    counts = Counter({(name, verdict): count for name, verdict, count in rows})
    names = audit.config.type_names
    standing = {(name, v): counts[name, v] for name in names for v in get_args(Decision)}
    pending = {(name,): counts[name, None] for name in names}
    yield metric(
        "reviewed_inspections", "Inspections by standing verdict.", standing, "type", "verdict"
    )
    yield metric("pending_inspections", "Inspections with no verdict.", pending, "type")
    inspections, cycles = tables.inspections.c, tables.cycles.c
    oldest = sa.select(sa.func.min(cycles.closed_at)).join(
        tables.inspections, inspections.cycle == cycles.number
    )
    drawn_at = ledger.select(oldest.where(standing_verdict().is_(None))).scalar()
    yield timestamp("oldest_pending", "When the oldest pending inspection was drawn", drawn_at)


def _estimates(audit: Audit, ledger: Ledger) -> Iterator[Metric]:
    config = audit.config
    names = config.type_names
    history = load_history(ledger, names, latest=config.audit.learning_horizon)
    rates = [estimate_type(history, column).rate for column in range(len(names))]
    by_type = {
        (name, end): value
        for name, rate in zip(names, rates, strict=True)
        for (end,), value in ends(rate).items()
    }
    yield metric(
        "estimated_violation_rate",
        "The estimated share of cases that are violations.",
        by_type,
        "type",
        "stat",
    )
    loss = {(part,): money for part, money in vars(realised_loss(ledger)).items()}
    yield metric("realised_loss", "What the audit and known violations cost.", loss, "part")

    yield from regret_metrics(config, history)


def regret_metrics(config: Config, history: History) -> Iterator[Metric]:
    regret = estimate_regret(config, history)
    money, share = (regret.money, regret.share) if regret else (Estimate(0, 0, 0), None)
    yield metric("estimated_regret", "Loss above the best fixed expert's.", ends(money), "stat")
    yield metric(
        "estimated_regret_ratio",
        "Regret as a share of the best expert's saving.",
        ends(share),
        "stat",
    )
    scaled, bound = (regret.scaled, regret.bound) if regret else (0, math.inf)
    yield metric("scaled_regret", "Regret per cycle, as a share of the worst case.", scaled)
    yield metric("scaled_regret_bound", "The paper's bound on scaled regret.", bound)
