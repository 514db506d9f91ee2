"""All that an auditor is shown of one case."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from streamaudit.audit.casebook import archived_crosswalk
from streamaudit.audit.classify.crosswalk import KINDS
from streamaudit.audit.classify.directory import PEOPLE, VALIDITY
from streamaudit.audit.configurations import config_of
from streamaudit.config.auditing import CaseType
from streamaudit.mechanisms.reasons import Reason
from streamaudit.review.accesses import Search, find_events
from streamaudit.review.decisions import verdict_history
from streamaudit.review.queue import CASES, Case, find_cases, get_case, has_recused
from streamaudit.review.reviewer import Reviewer
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

SHOWN_EVENTS = 500


@dataclass(frozen=True)
class Dossier:
    case: Case
    case_type: CaseType | None
    """As it was configured then."""
    plan: Case | None
    reason: Reason | None
    opening: Case | None
    """If it was opened by hand."""
    events: list[dict[str, Any]]
    event_count: int
    people: dict[str, dict[str, str] | None]
    """For `user` and `patient`: their row as it stood at the first event, if a table has one."""
    others: list[Case]
    """Of the user or the patient: violations first, then the latest."""
    verdicts: Sequence[Case]
    assignments: Sequence[Case]
    recused: bool


def dossier(reviewer: Reviewer, ledger: Ledger, case_id: str) -> Dossier:
    case, crosswalk = get_case(reviewer, ledger, case_id), reviewer.book.crosswalk(ledger)
    closed = ledger.select(sa.select(tables.cycles).filter_by(number=case.cycle)).first()
    related = sa.or_(
        *(CASES.c[kind].in_(crosswalk.all_ids(kind, getattr(case, kind))) for kind in KINDS)
    )
    if (
        closed
        and case.probability
        and (name := closed.directory.get("crosswalk"))
        and ledger.kept_files([name])
    ):
        crosswalk = archived_crosswalk(reviewer.book.state, name)
    ids = {kind: crosswalk.all_ids(kind, getattr(case, kind)) for _, kind in PEOPLE.values()}
    events = find_events(reviewer.book.state, Search(ids), case.cycle)
    shown = events[:SHOWN_EVENTS].to_pylist(maps_as_pydicts="strict")
    time = shown[0]["time"] if shown else reviewer.book.calendar.cycle(case.cycle).start
    context = closed or ledger.last_cycle()
    types = config_of(ledger, closed.configuration).types if closed else ()
    others = find_cases(reviewer, ledger, related, CASES.c.id != case.id)
    steps = (
        sa.select(tables.assignments)
        .filter_by(inspection=case.id)
        .order_by(tables.assignments.c.seq)
    )
    plan = ledger.select(
        sa.select(tables.plans).filter_by(cycle=case.cycle, type=case.type)
    ).first()
    return Dossier(
        case=case,
        case_type=next((t for t in types if t.name == case.type), None),
        plan=plan,
        reason=Reason.of(plan) if plan else None,
        opening=ledger.select(sa.select(tables.opened_cases).filter_by(id=case.id)).first(),
        events=shown,
        event_count=len(events),
        people={
            kind: _listed(reviewer, ledger, context.directory.get(setting), ids[kind][0], time)
            if context
            else None
            for setting, (_, kind) in PEOPLE.items()
        },
        others=sorted(others, key=lambda other: (other.verdict != "violation", -other.cycle)),
        verdicts=verdict_history(ledger, case.id),
        assignments=ledger.select(steps).all(),
        recused=has_recused(reviewer, ledger, case),
    )


def _listed(
    reviewer: Reviewer, ledger: Ledger, file: str | None, person: str, time: datetime
) -> dict[str, str] | None:
    if not (file and ledger.kept_files([file])):
        return None
    for row in reviewer.book.state.archive.find([file], None, {"id": [person]}).to_pylist():
        if VALIDITY[0] not in row or row["valid_from"] <= time < row["valid_to"]:
            return {k: v for k, v in row.items() if v and k not in ("id", "file", *VALIDITY)}
    return None
