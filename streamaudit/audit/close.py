"""Closes a cycle: its events become cases, the mechanism plans, and the key draws."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow.compute as pc
import sqlalchemy as sa

from streamaudit.audit.audit import Audit
from streamaudit.audit.calendar import Cycle
from streamaudit.audit.cases import count_types
from streamaudit.audit.configurations import journal_config
from streamaudit.audit.directory import SUDDEN_SHRINKAGE, shrinkage
from streamaudit.audit.doubts import Doubts
from streamaudit.audit.draw import DRAW_VERSION, draw, inspection_id
from streamaudit.audit.filing import Filing, shelf
from streamaudit.audit.learning import informed_mechanism
from streamaudit.audit.outside_reports import match_closed_cycle
from streamaudit.audit.published import Published, sealed
from streamaudit.audit.questions import Survey, prepare_survey, record_survey
from streamaudit.mechanisms.loss import fits
from streamaudit.mechanisms.reasons import Reason
from streamaudit.model import Head, Inspection, Planned
from streamaudit.store import journal, tables
from streamaudit.store.archive import ArchivedFile
from streamaudit.store.ledger import Ledger

OVER_BUDGET = "the minimums alone cost more than the budget"


@dataclass(frozen=True)
class Close:
    """All that closing a cycle decides, before any of it is recorded."""

    cycle: Cycle
    budget: float
    over_budget: bool
    events: int
    cases: Counter[str]
    quotas: dict[str, int]
    reasons: dict[str, Reason]
    inspections: list[Inspection]
    first_times: dict[str, datetime]
    """By id: when an inspection's case began, which for a carried one is before its cycle."""
    survey: Survey
    doubts: Doubts
    mechanism: dict[str, Any]
    last_verdict: int
    cases_file: ArchivedFile
    directory: dict[str, ArchivedFile]
    directory_sizes: dict[str, int]
    published: Published | None
    warnings: list[str]
    """Of what has happened to the directory."""


def latest_closable(audit: Audit) -> datetime:
    """The end of the last cycle whose grace the clock has passed."""
    return audit.calendar.cycle_at(audit.clock() - audit.config.cycle.wait).start


def open_cycles(audit: Audit, until: datetime | None = None) -> list[Cycle]:
    """The cycles that have events, are not closed, and end by `until`."""
    cycle = tables.segments.c.cycle
    query = sa.select(cycle)
    if until:
        query = query.where(cycle < audit.calendar.cycle_at(until).number)
    with audit.state.read() as ledger:
        if closed_until := ledger.closed_until():
            query = query.where(cycle >= audit.calendar.cycle_at(closed_until).number)
        numbers = ledger.select(query.distinct().order_by(cycle)).scalars()
        return [audit.calendar.cycle(number) for number in numbers]


def prepare_close(audit: Audit, cycle: Cycle, published: Published | None = None) -> Close | Doubts:
    """The caller has read the input up to a cut taken after the cycle's end plus grace.

    If every event is excluded there is nothing to plan, and only their count is returned.
    """
    config, archive, segments = audit.config, audit.state.archive, tables.segments.c
    with audit.state.read() as ledger:
        audited = (segments.cycle == cycle.number) & (segments.filing != Filing.ATTACHED)
        names = ledger.select(sa.select(segments.name).where(audited)).scalars().all()
        seed = int(audit.key.digest("mechanism"), 16)
        mechanism = informed_mechanism(config, ledger, cycle.end + config.cycle.wait, seed)
        last_verdict, last = ledger.last_seq(tables.verdicts), ledger.last_cycle()

    classifier = audit.classifiers.current()
    cases, doubts = classifier.group(archive.parts(names, classifier.schema))
    if not len(cases) and not published:
        return doubts
    counts, sizes = count_types(cases), classifier.directory.sizes
    budget = config.audit.budget_on(cycle.start.astimezone(audit.calendar.zone).date())
    if published:
        counts = Counter({name: planned.cases for name, planned in published.plan().items()})
        budget = published.heads[0].budget if published.heads else budget
    quotas = mechanism.plan(cycle.number, counts, budget)
    if published:
        quotas = dict.fromkeys(quotas, 0) | {n: plan.quota for n, plan in published.plan().items()}
        mechanism.overrule(quotas)

    drawn = {
        inspection_id(audit.key, cycle, case["user"], case["patient"]): case
        for case in draw(cases, quotas, audit.key, cycle, audit.engine).to_pylist()
    }
    inspections = [
        Inspection(
            id=name,
            cycle=cycle.start.astimezone(audit.calendar.zone),
            probability=quotas[case["type"]] / counts[case["type"]],
            **{field: case[field] for field in ("type", "user", "patient", "event_count")},
        )
        for name, case in drawn.items()
    ]
    if published:
        inspections = published.completed_by(inspections)
    return Close(
        cycle=cycle,
        budget=budget,
        over_budget=not fits(sum(quotas[t.name] * t.cost for t in config.types), budget),
        events=pc.sum(cases["event_count"]).as_py() or 0,
        cases=counts,
        quotas=quotas,
        reasons=mechanism.reasons(),
        inspections=inspections,
        first_times={name: case["first_time"] for name, case in drawn.items()},
        survey=prepare_survey(audit, cycle, cases, published.questions if published else None),
        doubts=doubts,
        mechanism=mechanism.state(),
        last_verdict=last_verdict,
        cases_file=archive.write(f"cases/{shelf(cycle)}", cases),
        directory=audit.classifiers.archived(archive),
        directory_sizes=sizes,
        published=published,
        warnings=[
            f"directory.{name} has shrunk by {share:.0%} since the last close, to {sizes[name]:,}"
            for name, share in shrinkage(last.directory_sizes if last else {}, sizes).items()
            if share > SUDDEN_SHRINKAGE
        ],
    )


def record_close(audit: Audit, ledger: Ledger, close: Close, *, publish: bool) -> None:
    """Within one transaction, so that a cycle is drawn once or not at all."""
    config, cycle, doubts = audit.config, close.cycle, close.doubts
    offsets = [(*partition, offset) for partition, offset in sorted(ledger.offsets().items())]
    ledger.add_files(
        [close.cases_file, *close.directory.values(), *filter(None, [close.survey.file])]
    )
    row = vars(cycle) | {
        "closed_at": audit.clock(),
        "budget": close.budget,
        "over_budget": close.over_budget,
        "mechanism": config.audit.mechanism,
        "configuration": journal_config(audit, ledger),
        "directory": {setting: file.name for setting, file in close.directory.items()},
        "offsets": offsets,
        "draw_version": DRAW_VERSION,
        "last_verdict": close.last_verdict,
        "planned_for": cycle.end + config.cycle.wait,
        "cases_file": close.cases_file.name,
        "questions_file": close.survey.file and close.survey.file.name,
        "mechanism_digest": journal.data_digest(audit.key, "mechanism state", close.mechanism),
        "lost_heads": [head.head for head in close.published.heads] if close.published else None,
        "events": close.events,
        "excluded": doubts.excluded,
        "directory_sizes": close.directory_sizes,
        "unknown_types": doubts.unknown_types,
        "unknown_users": doubts.unknown_users,
        "unknown_patients": doubts.unknown_patients,
    }
    ledger.add(tables.cycles, [row])
    ledger.add(
        tables.plans,
        [
            {"cycle": cycle.number, "type": t.name, "cost": t.cost}
            | {"cases": close.cases[t.name], "quota": close.quotas[t.name]}
            | {"loss_internal": t.losses[0], "loss_external": t.losses[1]}
            | {"rule_errors": doubts.rule_errors[t.name]}
            | vars(close.reasons[t.name])
            for t in config.types
        ],
    )
    mandatory = {t.name: t.minimum == "all" for t in config.types}
    ledger.add(
        tables.inspections,
        [
            vars(i) | {"cycle": cycle.number, "mandatory": mandatory[i.type]}
            for i in close.inspections
        ],
    )
    record_survey(audit, ledger, cycle, close.survey)
    match_closed_cycle(audit, ledger, cycle)
    ledger.set_fact("mechanism", close.mechanism)
    ledger.advance("closed_until", cycle.end)
    if publish:
        _publish(audit, ledger, close, offsets)


def _publish(
    audit: Audit, ledger: Ledger, close: Close, offsets: list[tuple[str, int, int]]
) -> None:
    seq, digest = ledger.head()
    head = Head(
        seq=seq,
        head=digest,
        cycle=close.cycle.start.astimezone(audit.calendar.zone),
        budget=close.budget,
        types={name: Planned(cases=close.cases[name], quota=n) for name, n in close.quotas.items()},
        offsets=offsets,
    )
    # One key keeps all the heads in one partition, and so in order.
    ledger.add_to_outbox("heads", {"head": sealed(head, audit.key).model_dump_json()})
    sent = {inspection.id for inspection in close.published.inspections} if close.published else {}
    unsent = {i.id: i.model_dump_json() for i in close.inspections if i.id not in sent}
    ledger.add_to_outbox("inspections", unsent)
    if not close.published:
        questions = {q.token: q.model_dump_json() for q in close.survey.questions}
        ledger.add_to_outbox("questions", questions)
    ledger.set_fact("published", True)
