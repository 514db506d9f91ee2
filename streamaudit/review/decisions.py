"""Gives and amends verdicts, along the path that those from Kafka take."""

from collections.abc import Sequence

import sqlalchemy as sa

from streamaudit.audit.verdicts import GRAVITY, take_verdicts
from streamaudit.errors import RefusedError
from streamaudit.formats.batch import Place, Record
from streamaudit.model import Decision, Verdict
from streamaudit.review.queue import Case, check_free, check_not_recused, get_case
from streamaudit.review.reviewer import Reviewer
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger
from streamaudit.times import MICROSECOND


def verdict_history(ledger: Ledger, case_id: str) -> Sequence[Case]:
    query = sa.select(tables.verdicts).filter_by(inspection=case_id)
    return ledger.select(
        query.order_by(tables.verdicts.c.time, GRAVITY, tables.verdicts.c.seq)
    ).all()


def may_amend(reviewer: Reviewer, history: Sequence[Case]) -> bool:
    return not history or history[-1].auditor == reviewer.name or reviewer.account.may("officer")


def decide(
    reviewer: Reviewer, case_id: str, decision: Decision, note: str | None, seen: int
) -> None:
    """`seen` is how many verdicts the reviewer's page showed, so that none is replaced unseen."""
    with reviewer.book.state.write() as ledger:
        case, history = get_case(reviewer, ledger, case_id), verdict_history(ledger, case_id)
        check_free(reviewer, ledger, case)
        if len(history) != seen:
            raise RefusedError(
                409, "A verdict was given while this page was open. Yours was not saved."
            )
        if not may_amend(reviewer, history):
            raise RefusedError(403, "Only its author or an officer can amend a verdict.")
        if history and not note:
            raise RefusedError(400, "Say in the note why the verdict is amended.")
        time = max([reviewer.book.clock(), *(earlier.time + MICROSECOND for earlier in history)])
        verdict = Verdict(
            inspection=case_id, verdict=decision, auditor=reviewer.name, time=time, note=note
        )
        _submit(reviewer, ledger, verdict)


def pass_on(reviewer: Reviewer, verdict: Verdict) -> bool:
    """For a case-management system, which names its own auditor and time. Whether it is new."""
    with reviewer.book.state.write() as ledger:
        case = get_case(reviewer, ledger, verdict.inspection)
        check_not_recused(reviewer, ledger, case)
        return _submit(reviewer, ledger, verdict, reviewer.name)


def _submit(
    reviewer: Reviewer, ledger: Ledger, verdict: Verdict, passed_on_by: str | None = None
) -> bool:
    received = [(Record(Place("console"), b"", None), verdict)]
    stored, refused = take_verdicts(reviewer.book, ledger, received, "live", passed_on_by)
    if refused:
        raise RefusedError(403, refused[0].detail)
    return bool(stored)
