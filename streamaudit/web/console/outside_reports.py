"""Lists and records the violations that came to light elsewhere."""

from collections import defaultdict
from datetime import datetime, time
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from streamaudit.audit.outside_reports import reports_with_cases, take_outside_reports
from streamaudit.config.values import DAY
from streamaudit.errors import RefusedError
from streamaudit.model import MAX_ID_LENGTH, OutsideReport
from streamaudit.review.accesses import Search, find_events
from streamaudit.review.reviewer import Reviewer
from streamaudit.web.console.access import (
    Auditor,
    Day,
    OptionalText,
    Text,
    Viewer,
)
from streamaudit.web.console.pages import go_to, page

router = APIRouter()


@router.get("/outside-reports")
def show_reports(request: Request, reviewer: Viewer) -> Response:
    return _page(request, reviewer)


@router.post("/outside-reports")
def record_report(
    request: Request,
    reviewer: Auditor,
    user: Text,
    patient: Text,
    day: Day,
    clock: Annotated[time, Form()] = time(12),
    note: OptionalText = None,
    anyway: Annotated[bool, Form()] = False,
) -> Response:
    book, moment = reviewer.book, datetime.combine(day, clock, reviewer.book.calendar.zone)
    cycle, typed = book.calendar.cycle_at(moment), {"user": user, "patient": patient}
    with book.state.read() as ledger:
        search = Search.of(reviewer, ledger, {**typed}, cycle.start, cycle.end)
    if max(map(len, search.about.values())) > MAX_ID_LENGTH:
        raise RefusedError(400, "An id is too long.")
    if not (anyway or len(find_events(book.state, search, columns=["time"]))):
        reviewer.look("search", search.about)
        error = RefusedError(
            409, "No such access is stored, so nothing was recorded. Check the ids and the day."
        )
        return _page(request, reviewer, error, **typed, day=day, clock=clock, note=note or "")
    with book.state.write() as ledger:
        take_outside_reports(book, ledger, [OutsideReport(time=moment, note=note, **search.about)])
    reviewer.look("outside report recorded", search.about)
    return go_to(request, "/outside-reports", "The report is recorded.")


def _page(
    request: Request, reviewer: Reviewer, error: RefusedError | None = None, **given: object
) -> Response:
    with reviewer.book.state.read() as ledger:
        reports = [report for report in reports_with_cases(ledger) if not reviewer.is_party(report)]
    if reports:
        reviewer.look("outside reports")
    return page(
        request,
        "outside_reports.html",
        error.status if error else 200,
        reports=reports[::-1],
        needs_time=reviewer.book.calendar.length < DAY,
        error=error,
        given=defaultdict(str, given),
    )
