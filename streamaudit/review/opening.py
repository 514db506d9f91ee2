"""Opens a case by hand. It is no part of the random sample, so it has a table of its own."""

import pyarrow.compute as pc
import sqlalchemy as sa

from streamaudit.audit.classify.cases import CASE_SCHEMA
from streamaudit.errors import RefusedError
from streamaudit.review.accesses import Search, find_events
from streamaudit.review.queue import CASES, get_case
from streamaudit.review.reviewer import Reviewer
from streamaudit.store import tables


def open_case(reviewer: Reviewer, cycle: int, user: str, patient: str, reason: str) -> str:
    """Return its id, or that of the case as it is already under review."""
    book, cycles = reviewer.book, tables.cycles.c
    with book.state.read() as ledger:
        search = Search.of(reviewer, ledger, {"user": user, "patient": patient})
        events = len(find_events(reviewer.book.state, search, cycle, ["time"]))
        names = (
            ledger.select(sa.select(cycles.cases_file).where(cycles.number == cycle))
            .scalars()
            .all()
        )
        typed = book.state.archive.find([*ledger.kept_files(names)], CASE_SCHEMA, search.people)
    if not events or len(search.about) < 2:
        raise RefusedError(404, "That user did not open that chart in that cycle.")
    with book.state.write() as ledger:
        same = sa.select(CASES.c.id).where(
            CASES.c.cycle == cycle, *(CASES.c[kind].in_(ids) for kind, ids in search.people.items())
        )
        if not (case_id := ledger.select(same).scalar()):
            case_id = book.key.digest("opened case", cycle, *search.about.values())[:32]
            case = {"id": case_id, "cycle": cycle, "event_count": events, **search.about}
            how = {"opened_by": reviewer.name, "time": book.clock(), "reason": reason}
            ledger.add(tables.opened_cases, [case | how | {"type": pc.min(typed["type"]).as_py()}])
        return str(
            get_case(reviewer, ledger, case_id).id
        )  # it refuses a party, and undoes the above
