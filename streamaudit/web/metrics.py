"""Prometheus metrics. They are read from the ledger at each scrape, so a restart changes none."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from threading import Lock
from typing import Any, get_args

import sqlalchemy as sa
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamaudit.audit.audit import Audit
from streamaudit.audit.results import load_history, realised_loss
from streamaudit.audit.verdicts import standing_verdict
from streamaudit.config import Config
from streamaudit.mechanisms.history import History
from streamaudit.mechanisms.intervals import Estimate, estimate_type
from streamaudit.mechanisms.regret import estimate_regret
from streamaudit.model import Decision
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger
from streamaudit.stream.daemon import Status

_OUTCOMES = {
    "event": ("stored", "duplicate", "skipped", "rejected"),
    "verdict": ("stored", "duplicate", "rejected"),
    "outside_report": ("stored", "duplicate", "rejected"),
}

Labelled = Mapping[Any, float]  # by a tuple of label values


def _metric(name: str, meaning: str, value: float | Labelled, *labels: str) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"streamaudit_{name}", meaning, labels=labels)
    for label_values, number in (value if isinstance(value, Mapping) else {(): value}).items():
        family.add_metric(label_values, number)
    return family


def _timestamp(name: str, meaning: str, time: datetime | None) -> Metric:
    return _metric(
        f"{name}_timestamp_seconds", f"{meaning}, or 0.", time.timestamp() if time else 0
    )


class AuditCollector(Collector):
    def __init__(self, audit: Audit, status: Status) -> None:
        self._audit, self._status = audit, status
        self._lock = Lock()
        self._version: list[int] | None = None
        self._results: list[Metric] = []

    def collect(self) -> Iterator[Metric]:
        with self._lock, self._audit.state.read() as ledger:
            # What takes time to compute changes only with a close or with feedback.
            version = [
                ledger.last_seq(t) for t in (tables.cycles, tables.verdicts, tables.outside_reports)
            ]
            if version != self._version:
                self._results = [
                    *self._cycles(ledger),
                    *self._reviews(ledger),
                    *self._estimates(ledger),
                ]
                self._version = version
            metrics = [*self._flow(ledger), *self._results]
        yield from metrics

    def _flow(self, ledger: Ledger) -> Iterator[Metric]:
        counters = Counter(ledger.counters())
        records = {
            (kind, outcome): counters[f"{kind}.{outcome}"]
            for kind, outcomes in _OUTCOMES.items()
            for outcome in outcomes
        }
        yield _metric(
            "records_total", "Records by what became of them.", records, "kind", "outcome"
        )
        yield _metric("late_events_total", "New events for closed cycles.", counters["event.late"])
        backlog = ledger.select(sa.select(sa.func.count()).select_from(tables.outbox)).scalar_one()
        yield _metric("outbox_messages", "Messages that Kafka has not acknowledged.", backlog)
        yield from self._times(ledger)
        gaps = ledger.select(sa.select(sa.func.count(tables.gaps.c.seq))).scalar_one()
        yield _metric("gaps_total", "Stretches of a partition that went unread.", gaps)
        stale, jump = self._audit.classifiers.stale, self._status.clock.jump()
        yield _metric("directory_stale", "1 while the directory's files cannot be read.", stale)
        yield _metric(
            "clock_jump_seconds", "How far the clock has jumped ahead.", jump.total_seconds()
        )
        yield _metric("ready", "1 if /-/ready answers 200.", self._status.is_ready())
        yield _metric("consumer_lag_records", "Records not yet read.", self._status.lag)

    def _times(self, ledger: Ledger) -> Iterator[Metric]:
        calendar, last = self._audit.calendar, ledger.last_cycle()
        open_from = ledger.closed_until()
        if not open_from and (
            first := ledger.select(sa.select(sa.func.min(tables.segments.c.cycle))).scalar()
        ):
            open_from = calendar.cycle(first).start
        due = (
            calendar.cycle_at(open_from).end + self._audit.config.cycle.wait if open_from else None
        )
        last_gap = ledger.select(sa.select(sa.func.max(tables.gaps.c.noticed_at))).scalar()
        for name, meaning, time in (
            ("last_event", "When a new event was last stored", ledger.time("last_event_stored")),
            (
                "last_close",
                "When a cycle was last planned and drawn",
                last.closed_at if last else None,
            ),
            ("next_close", "When the earliest open cycle is due to close", due),
            ("last_gap", "When a gap was last noticed", last_gap),
        ):
            yield _timestamp(name, meaning, time)

    def _cycles(self, ledger: Ledger) -> Iterator[Metric]:
        cycles, plans, last = tables.cycles.c, tables.plans.c, ledger.last_cycle()
        closed = ledger.select(sa.select(sa.func.count(cycles.seq))).scalar_one()
        over = ledger.select(sa.select(sa.func.count()).where(cycles.over_budget)).scalar_one()
        yield _metric("cycles_closed_total", "Cycles that were planned and drawn.", closed)
        yield _metric("cycles_over_budget_total", "Cycles whose minimums broke the budget.", over)
        in_last = plans.cycle == (last.number if last else None)
        spent = ledger.select(
            sa.select(sa.func.sum(plans.quota * plans.cost)).where(in_last)
        ).scalar()
        yield _metric(
            "last_cycle_budget", "The last planned cycle's budget.", last.budget if last else 0
        )
        yield _metric("last_cycle_spent", "What its inspections cost.", spent or 0)
        yield _metric(
            "last_cycle_over_budget",
            "1 if its minimums broke the budget.",
            bool(last and last.over_budget),
        )
        columns = {"staff": cycles.unknown_users, "patients": cycles.unknown_patients}
        misses = {
            (table,): ledger.select(sa.select(sa.func.sum(column))).scalar() or 0
            for table, column in columns.items()
        }
        yield _metric(
            "directory_misses_total", "Events whose id is not in the table.", misses, "table"
        )
        shares = {
            (table,): getattr(last, column.name) / max(last.events, 1) if last else 0
            for table, column in columns.items()
        }
        yield _metric(
            "last_cycle_directory_miss_ratio", "Their share of its events.", shares, "table"
        )
        for name, meaning, column, condition in (
            ("cases_total", "Cases in closed cycles.", plans.cases, sa.true()),
            ("inspections_total", "Cases drawn for review.", plans.quota, sa.true()),
            ("rule_errors_total", "Events on which a rule failed.", plans.rule_errors, sa.true()),
            ("last_cycle_cases", "Cases in the last planned cycle.", plans.cases, in_last),
            ("last_cycle_quota", "The quota in the last planned cycle.", plans.quota, in_last),
        ):
            sums = sa.select(plans.type, sa.func.sum(column)).where(condition).group_by(plans.type)
            by_type = {row[0]: row[1] for row in ledger.select(sums)}
            values = {(t,): by_type.get(t, 0) for t in self._audit.config.type_names}
            yield _metric(name, meaning, values, "type")

    def _reviews(self, ledger: Ledger) -> Iterator[Metric]:
        judged = sa.select(
            tables.inspections.c.type, standing_verdict().label("verdict")
        ).subquery()
        rows = ledger.select(sa.select(judged, sa.func.count()).group_by(*judged.c))
        counts = Counter({(name, verdict): count for name, verdict, count in rows})
        names = self._audit.config.type_names
        standing = {(name, v): counts[name, v] for name in names for v in get_args(Decision)}
        pending = {(name,): counts[name, None] for name in names}
        yield _metric("verdicts", "Inspections by standing verdict.", standing, "type", "verdict")
        yield _metric("pending_inspections", "Inspections with no verdict.", pending, "type")
        inspections, cycles = tables.inspections.c, tables.cycles.c
        oldest = sa.select(sa.func.min(cycles.closed_at)).join(
            tables.inspections, inspections.cycle == cycles.number
        )
        drawn_at = ledger.select(oldest.where(standing_verdict().is_(None))).scalar()
        yield _timestamp("oldest_pending", "When the oldest of them was drawn", drawn_at)

    def _estimates(self, ledger: Ledger) -> Iterator[Metric]:
        config = self._audit.config
        names = config.type_names
        history = load_history(ledger, names, latest=config.audit.learning_horizon)
        rates = [estimate_type(history, column).rate for column in range(len(names))]
        by_type = {
            (name, end): value
            for name, rate in zip(names, rates, strict=True)
            for (end,), value in _ends(rate).items()
        }
        yield _metric(
            "estimated_violation_rate", "The estimated share of cases.", by_type, "type", "stat"
        )
        loss = {(part,): money for part, money in vars(realised_loss(ledger)).items()}
        yield _metric("realised_loss", "What the audit and known violations cost.", loss, "part")

        yield from regret_metrics(config, history)


def regret_metrics(config: Config, history: History) -> Iterator[Metric]:
    regret = estimate_regret(config, history)
    money, share = (regret.money, regret.share) if regret else (Estimate(0, 0, 0), None)
    yield _metric("estimated_regret", "Loss above the best fixed expert's.", _ends(money), "stat")
    yield _metric(
        "estimated_regret_ratio",
        "Regret as a share of that expert's saving.",
        _ends(share),
        "stat",
    )
    scaled, bound = (regret.scaled, regret.bound) if regret else (0, math.inf)
    yield _metric("scaled_regret", "Regret per cycle, as a share of the worst case.", scaled)
    yield _metric("scaled_regret_bound", "The paper's bound on scaled regret.", bound)


def _ends(estimate: Estimate | None) -> dict[tuple[str], float]:
    """An estimate and its 95% interval, which are NaN while there is none."""
    ends = vars(estimate or Estimate(math.nan, math.nan, math.nan))
    return {(end,): value for end, value in ends.items()}
