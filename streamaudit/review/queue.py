"""The cases under review, drawn or opened by hand, and who has each."""

from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from streamaudit.audit.verdicts import standing_verdict
from streamaudit.errors import RefusedError
from streamaudit.review.accounts import find_accounts
from streamaudit.review.reviewer import Reviewer
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

Case = sa.Row[*tuple[Any, ...]]
Status = Literal["pending", "reviewed", "all"]

_TAKEN_FOR = timedelta(hours=24)  # then a case that someone took and left is free again


def _all_cases() -> sa.Subquery:
    drawn, opened, cycles = tables.inspections.c, tables.opened_cases.c, tables.cycles.c
    shared = ("seq", "id", "cycle", "type", "user", "patient", "event_count")
    return sa.union_all(
        sa.select(
            *(drawn[name] for name in (*shared, "probability", "mandatory")),
            cycles.closed_at.label("since"),
        ).join(tables.cycles, cycles.number == drawn.cycle),
        sa.select(*(opened[name] for name in shared), sa.null(), sa.false(), opened.time),
    ).subquery("cases")


CASES = _all_cases()
"""One that was opened by hand has no probability."""


def _assignee(now: datetime) -> sa.ScalarSelect[Any]:
    steps = tables.assignments.c
    holds = (steps.step == "assigned") | (steps.time > now - _TAKEN_FOR)
    exists = steps.assignee.in_(sa.select(tables.accounts.c.name))
    last = sa.select(sa.case((holds & exists, steps.assignee))).where(
        steps.inspection == CASES.c.id
    )
    return last.order_by(steps.seq.desc()).limit(1).correlate(CASES).scalar_subquery()


def has_status(status: Status) -> sa.ColumnElement[bool]:
    reviewed = sa.exists().where(tables.verdicts.c.inspection == CASES.c.id)
    return {"pending": ~reviewed, "reviewed": reviewed, "all": sa.true()}[status]


def find_cases(
    reviewer: Reviewer, ledger: Ledger, *conditions: sa.ColumnElement[bool]
) -> list[Case]:
    """Mandatory ones first, then the oldest. The reviewer's own cases do not exist for them."""
    assignee, verdict = _assignee(reviewer.book.clock()), standing_verdict(of=CASES.c.id)
    query = sa.select(CASES, assignee.label("assignee"), verdict.label("verdict")).where(
        *conditions
    )
    cases = ledger.select(query.order_by(CASES.c.mandatory.desc(), CASES.c.seq))
    return [case for case in cases if not reviewer.is_party(case)]


def drawn_after(
    reviewer: Reviewer, ledger: Ledger, status: Status, after: int, limit: int
) -> list[Case]:
    """One page of inspections, in the order of their draw. It is empty only if none is left."""
    wanted = CASES.c.probability.is_not(None), has_status(status)
    while True:
        later = sa.select(CASES.c.seq).where(*wanted, CASES.c.seq > after)
        if not (page := ledger.select(later.order_by(CASES.c.seq).limit(limit)).scalars().all()):
            return []
        if cases := find_cases(reviewer, ledger, CASES.c.seq.in_(page)):
            return sorted(cases, key=lambda case: case.seq)
        after = page[-1]


def get_case(reviewer: Reviewer, ledger: Ledger, case_id: str) -> Case:
    cases = find_cases(reviewer, ledger, CASES.c.id == case_id)
    if not cases:
        raise RefusedError(404, "There is no such case, or it is not one that you may review.")
    return cases[0]


def _recused_by(name: str) -> sa.ColumnElement[bool]:
    steps = tables.assignments.c
    return CASES.c.id.in_(
        sa.select(steps.inspection).where(steps.step == "recused", steps.actor == name)
    )


def has_recused(reviewer: Reviewer, ledger: Ledger, case: Case) -> bool:
    return bool(find_cases(reviewer, ledger, CASES.c.id == case.id, _recused_by(reviewer.name)))


def check_not_recused(reviewer: Reviewer, ledger: Ledger, case: Case) -> None:
    if has_recused(reviewer, ledger, case):
        raise RefusedError(403, "You have recused yourself from this case.")


def is_free(reviewer: Reviewer, case: Case) -> bool:
    """Nobody else is at work on it."""
    return bool(case.verdict) or case.assignee in (None, reviewer.name)


def check_free(reviewer: Reviewer, ledger: Ledger, case: Case) -> None:
    check_not_recused(reviewer, ledger, case)
    if not is_free(reviewer, case):
        raise RefusedError(409, f"{case.assignee} has this case. An officer can reassign it.")


def take_next(reviewer: Reviewer) -> str | None:
    """The next case that is theirs or nobody's. One transaction finds it and takes it."""
    with reviewer.book.state.write() as ledger:
        cases = find_cases(reviewer, ledger, has_status("pending"), ~_recused_by(reviewer.name))
        open_to_them = [case for case in cases if is_free(reviewer, case)]
        case = min(open_to_them, key=lambda c: (not c.mandatory, not c.assignee), default=None)
        if case and not case.assignee:
            _record(reviewer, ledger, case, "taken", reviewer.name)
        return case.id if case else None


def take(reviewer: Reviewer, case_id: str) -> None:
    with reviewer.book.state.write() as ledger:
        case = get_case(reviewer, ledger, case_id)
        check_free(reviewer, ledger, case)
        if not (case.assignee or case.verdict):
            _record(reviewer, ledger, case, "taken", reviewer.name)


def give_up(reviewer: Reviewer, case_id: str, *, recuse: bool, note: str | None) -> None:
    with reviewer.book.state.write() as ledger:
        case = get_case(reviewer, ledger, case_id)
        check_free(reviewer, ledger, case)
        _record(reviewer, ledger, case, "recused" if recuse else "released", None, note)


def assign(officer: Reviewer, case_id: str, name: str | None) -> None:
    with officer.book.state.write() as ledger:
        case = get_case(officer, ledger, case_id)
        if name:
            accounts = find_accounts(ledger, tables.accounts.c.name == name)
            able = [
                Reviewer(a, officer.book, officer.identity) for a in accounts if a.may("auditor")
            ]
            if not (
                able and find_cases(able[0], ledger, CASES.c.id == case.id, ~_recused_by(name))
            ):
                raise RefusedError(409, f"{name} may not review this case.")
        _record(officer, ledger, case, "assigned" if name else "released", name)


def _record(
    actor: Reviewer,
    ledger: Ledger,
    case: Case,
    step: str,
    assignee: str | None,
    note: str | None = None,
) -> None:
    row = {"inspection": case.id, "step": step, "assignee": assignee, "note": note}
    ledger.add(tables.assignments, [row | {"actor": actor.name, "time": actor.book.clock()}])
