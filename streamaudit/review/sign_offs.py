"""An officer's statement that a period was reviewed, fixed to the journal as it then stood."""

from datetime import datetime

import sqlalchemy as sa

from streamaudit.audit.verdicts import standing_verdict
from streamaudit.errors import RefusedError
from streamaudit.review.reviewer import Reviewer
from streamaudit.store import tables


def sign_off(officer: Reviewer, since: datetime, until: datetime, note: str | None) -> None:
    book = officer.book
    first, stop = book.calendar.cycle_at(since), book.calendar.cycle_at(until)
    with book.state.write() as ledger:
        if stop <= first:
            raise RefusedError(400, "The period holds no whole cycle.")
        if stop.start > (ledger.closed_until() or first.start):
            raise RefusedError(409, "Not all of the period's cycles have closed yet.")
        within = tables.inspections.c.cycle.between(first.number, stop.number - 1)
        drawn = sa.select(standing_verdict()).select_from(tables.inspections).where(within)
        verdicts = ledger.select(drawn).scalars().all()
        if None in verdicts and not note:
            raise RefusedError(
                409,
                f"{verdicts.count(None):,} inspections are pending. Say why in the note.",
            )
        period = {"start": first.start, "end": stop.start, "head": ledger.head()[1]}
        counts = {"inspections": len(verdicts), "pending": verdicts.count(None)}
        signed = {"officer": officer.name, "time": book.clock(), "note": note}
        ledger.add(
            tables.sign_offs,
            [period | counts | signed | {"violations": verdicts.count("violation")}],
        )
