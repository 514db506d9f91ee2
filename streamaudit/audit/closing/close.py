"""Closes a grouped cycle: the mechanism plans, and the key draws."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow.compute as pc

from streamaudit.audit.audit import Audit
from streamaudit.audit.classify.cases import count_types
from streamaudit.audit.classify.directory import SUDDEN_SHRINKAGE, shrinkage
from streamaudit.audit.closing.draw import DRAW_VERSION, draw, inspection_id
from streamaudit.audit.closing.grouping import Grouped, group_cycle, open_cycles, source_of
from streamaudit.audit.closing.learning import informed_mechanism
from streamaudit.audit.closing.published import Published, sealed
from streamaudit.audit.configurations import journal_config
from streamaudit.audit.feedback.questions import Asking, draw_questions, record_questions
from streamaudit.audit.outside_reports import match_closed_cycle
from streamaudit.mechanisms.loss import fits
from streamaudit.mechanisms.reasons import Reason
from streamaudit.model import Head, Inspection, Planned
from streamaudit.store import journal, tables
from streamaudit.store.ledger import Ledger

OVER_BUDGET = "the minimums alone cost more than the budget"


@dataclass(frozen=True)
class Close:
    """All that closing a cycle decides, before any of it is recorded."""

    grouped: Grouped
    budget: float
    over_budget: bool
    cases: Counter[str]
    quotas: dict[str, int]
    reasons: dict[str, Reason]
    inspections: list[Inspection]
    first_times: dict[str, datetime]
    """By id: when an inspection's case began, which for a carried one is before its cycle."""
    asking: Asking
    mechanism: dict[str, Any]
    published: Published | None
    warnings: list[str]
    """Of what has happened to the directory."""


def close_cycle(
    audit: Audit,
    ledger: Ledger,
    grouped: Grouped,
    *,
    publish: bool,
    published: Published | None = None,
) -> Close | None:
    """Within one transaction, so that a cycle is drawn once or not at all.

    The input has been read up to a cut taken after the cycle's end plus grace. The result is None
    if every event is excluded, or if it is not this cycle's turn: another process got there first.
    """
    cycle, closed_until = grouped.cycle, ledger.closed_until()
    is_next = not (closed_until and closed_until > cycle.start) and not open_cycles(
        audit, ledger, cycle.start
    )
    is_current = is_next and source_of(ledger, cycle) == grouped.source
    if grouped.cases_file and not is_current:
        audit.state.archive.remove(grouped.cases_file.name)
    if not is_next:
        return None
    ledger.allow_pauses(3 * grouped.seconds)
    if not is_current:
        grouped = group_cycle(audit, ledger, cycle, keep_empty=bool(published))
    close = _plan(audit, ledger, grouped, published) if grouped.cases_file else None
    if close:
        _record(audit, ledger, close, publish=publish)
    ledger.advance("closed_until", cycle.end)
    return close


def _plan(audit: Audit, ledger: Ledger, grouped: Grouped, published: Published | None) -> Close:
    config, cycle, cases, sizes = (
        audit.config,
        grouped.cycle,
        grouped.cases,
        grouped.directory_sizes,
    )
    seed, last = int(audit.key.digest("mechanism"), 16), ledger.last_cycle()
    mechanism = informed_mechanism(config, ledger, cycle.end + config.cycle.effective_grace, seed)
    counts = count_types(cases)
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
        for case in draw(cases, quotas).to_pylist()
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
        grouped=grouped,
        budget=budget,
        over_budget=not fits(sum(quotas[t.name] * t.cost for t in config.types), budget),
        cases=counts,
        quotas=quotas,
        reasons=mechanism.reasons(),
        inspections=inspections,
        first_times={name: case["first_time"] for name, case in drawn.items()},
        asking=draw_questions(
            audit, ledger, cycle, cases, published.questions if published else None
        ),
        mechanism=mechanism.state(),
        published=published,
        warnings=[
            f"directory.{name} has shrunk by {share:.0%} since the last close, to {sizes[name]:,}"
            for name, share in shrinkage(last.directory_sizes if last else {}, sizes).items()
            if share > SUDDEN_SHRINKAGE
        ],
    )


def _record(audit: Audit, ledger: Ledger, close: Close, *, publish: bool) -> None:
    config, grouped = audit.config, close.grouped
    cycle, doubts = grouped.cycle, grouped.doubts
    assert grouped.cases_file
    offsets = [(*partition, offset) for partition, offset in sorted(ledger.offsets().items())]
    ledger.add_files(
        [grouped.cases_file, *grouped.directory.values(), *filter(None, [close.asking.file])]
    )
    row = vars(cycle) | {
        "closed_at": audit.clock(),
        "budget": close.budget,
        "over_budget": close.over_budget,
        "mechanism": config.audit.mechanism,
        "configuration": journal_config(audit, ledger),
        "directory": {setting: file.name for setting, file in grouped.directory.items()},
        "offsets": offsets,
        "draw_version": DRAW_VERSION,
        "last_verdict": ledger.last_seq(tables.verdicts),
        "planned_for": cycle.end + config.cycle.effective_grace,
        "cases_file": grouped.cases_file.name,
        "questions_file": close.asking.file and close.asking.file.name,
        "mechanism_digest": journal.data_digest(audit.key, "mechanism state", close.mechanism),
        "lost_heads": [head.head for head in close.published.heads] if close.published else None,
        "events": pc.sum(grouped.cases["event_count"]).as_py() or 0,
        "excluded": doubts.excluded,
        "directory_sizes": grouped.directory_sizes,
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
    record_questions(audit, ledger, cycle, close.asking)
    match_closed_cycle(audit, ledger, cycle)
    ledger.set_fact("mechanism", close.mechanism)
    if publish:
        _publish(audit, ledger, close, offsets)


def _publish(
    audit: Audit, ledger: Ledger, close: Close, offsets: list[tuple[str, int, int]]
) -> None:
    seq, digest = ledger.head()
    head = Head(
        seq=seq,
        head=digest,
        cycle=close.grouped.cycle.start.astimezone(audit.calendar.zone),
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
        questions = {q.token: q.model_dump_json() for q in close.asking.questions}
        ledger.add_to_outbox("questions", questions)
    ledger.set_fact("published", True)
