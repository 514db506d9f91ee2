"""What is done about a confirmed violation, and by when people must be told."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import sqlalchemy as sa

from streamaudit.audit.verdicts import standing_verdict
from streamaudit.errors import RefusedError
from streamaudit.review.queue import CASES, Case, check_free, find_cases
from streamaudit.review.reviewer import Reviewer
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

Stage = Literal["open", "investigating", "notified", "closed"]


@dataclass(frozen=True)
class FollowUp:
    case: Case
    discovered: date
    deadline: date
    history: list[Case]

    @property
    def status(self) -> str:
        return str(self.history[-1].status) if self.history else "open"

    @property
    def outcome(self) -> str | None:
        return self.history[-1].outcome if self.history else None

    @property
    def is_running(self) -> bool:
        return self.status in ("open", "investigating")


def follow_ups(
    reviewer: Reviewer, ledger: Ledger, days: int, *conditions: sa.ColumnElement[bool]
) -> list[FollowUp]:
    """The most urgent first. Discovery is the first verdict of violation, unless it is given."""
    confirmed = [standing_verdict(of=CASES.c.id) == "violation", *conditions]
    verdicts, ids = tables.verdicts.c, sa.select(CASES.c.id).where(*confirmed)
    firsts = (
        sa.select(
            verdicts.inspection,
            sa.func.min(
                sa.case(
                    (verdicts.time < verdicts.received_at, verdicts.time),
                    else_=verdicts.received_at,
                )
            ),
        )
        .where(verdicts.verdict == "violation")
        .group_by(verdicts.inspection)
    )
    found_at = {case_id: time for case_id, time in ledger.select(firsts)}  # noqa: C416
    steps: dict[str, list[Case]] = {}
    recorded = sa.select(tables.follow_ups).where(tables.follow_ups.c.inspection.in_(ids))
    for step in ledger.select(recorded.order_by(tables.follow_ups.c.seq)):
        steps.setdefault(step.inspection, []).append(step)
    results = []
    for case in find_cases(reviewer, ledger, *confirmed):
        history = steps.get(case.id, [])
        day = found_at[case.id].astimezone(reviewer.book.calendar.zone).date()
        day = date.fromisoformat(history[-1].discovered) if history else day
        results.append(FollowUp(case, day, day + timedelta(days=days), history))
    return sorted(results, key=lambda result: (not result.is_running, result.deadline))


def follow_up(
    reviewer: Reviewer, case_id: str, status: Stage, outcome: str | None, discovered: date
) -> None:
    now = reviewer.book.clock()
    with reviewer.book.state.write() as ledger:
        found = follow_ups(reviewer, ledger, 0, CASES.c.id == case_id)
        if not found:
            raise RefusedError(409, "Only a confirmed violation has a follow-up.")
        check_free(reviewer, ledger, found[0].case)
        if discovered > found[0].discovered and not reviewer.account.may("officer"):
            raise RefusedError(
                403, "Only an officer can move the discovery, and so the deadline, later."
            )
        if discovered > max(
            now.astimezone(reviewer.book.calendar.zone).date(), found[0].discovered
        ):
            raise RefusedError(400, "The discovery cannot be in the future.")
        if status == "closed" and not outcome:
            raise RefusedError(400, "Give the outcome before closing the follow-up.")
        row = {"inspection": case_id, "status": status, "outcome": outcome, "actor": reviewer.name}
        ledger.add(tables.follow_ups, [row | {"discovered": discovered.isoformat(), "time": now}])
