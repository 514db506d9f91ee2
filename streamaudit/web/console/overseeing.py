"""The officer's pages: how the audit is going, sign-offs, the evidence pack, and who looked."""

import io
from functools import lru_cache
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup

from streamaudit.audit.results import results_version
from streamaudit.errors import RefusedError, StreamauditError
from streamaudit.reports.assessment import assess
from streamaudit.reports.oversight import feed, workload
from streamaudit.reports.pack import write_pack
from streamaudit.reports.pages import render
from streamaudit.review.queue import find_cases, has_status
from streamaudit.review.sign_offs import sign_off
from streamaudit.store import tables
from streamaudit.store.state import State
from streamaudit.times import MICROSECOND
from streamaudit.web.console.access import Day, Officer, OptionalDay, OptionalText, Site, Viewer
from streamaudit.web.console.pages import download, go_to, page

router = APIRouter()

_SHOWN_CYCLES = 366
_PAGE_LOOKS = 100
_ANSWERS = 50  # new ones that are worth drawing the charts again


@router.get("/oversight")
def oversight(request: Request, reviewer: Viewer) -> Response:
    state = reviewer.book.state
    with state.read() as ledger:
        version = *results_version(ledger), ledger.counters().get("answer.stored", 0) // _ANSWERS
        now, pending = feed(ledger), find_cases(reviewer, ledger, has_status("pending"))
    results = _results(state, version) if version[0] else None
    return page(request, "oversight.html", feed=now, pending=pending, results=results)


@router.get("/evidence")
def evidence(request: Request, reviewer: Viewer) -> Response:
    cycles, signed = tables.cycles.c, tables.sign_offs
    with reviewer.book.state.read() as ledger:
        first, last = ledger.select(
            sa.select(sa.func.min(cycles.start), sa.func.max(cycles.end))
        ).one()
        sign_offs = ledger.select(sa.select(signed).order_by(signed.c.seq.desc())).all()
        seq, head = ledger.head()
    return page(
        request,
        "evidence.html",
        first=first,
        last=last,
        sign_offs=sign_offs,
        seq=seq,
        head=head,
        tick=MICROSECOND,
    )


@router.post("/evidence/sign-off")
def sign(
    request: Request,
    officer: Officer,
    site: Site,
    since: Day,
    until: Day,
    note: OptionalText = None,
) -> Response:
    sign_off(officer, site.midnight(since), site.midnight(until, 1), note)
    return go_to(request, "/evidence", "The period is signed off.")


@router.post("/evidence/pack")
def pack(
    officer: Officer, site: Site, since: OptionalDay = None, until: OptionalDay = None
) -> Response:
    officer.look("evidence pack")
    with officer.book.state.read() as ledger:
        try:
            write_pack(ledger, *site.period(since, until), output := io.BytesIO())
        except StreamauditError:
            raise RefusedError(400, "No cycle has closed in that period.") from None
    return download(output.getvalue(), "evidence.zip", "application/zip")


@router.get("/looks")
def looks(
    request: Request, officer: Officer, before: Annotated[int, Query(gt=0, le=2**62)] = 2**62
) -> Response:
    table = tables.looks
    latest = sa.select(table).where(table.c.seq < before).order_by(table.c.seq.desc())
    with officer.book.state.read() as ledger:
        rows = ledger.select(latest.limit(_PAGE_LOOKS)).all()
    officer.look("looks")
    older = rows[-1].seq if len(rows) == _PAGE_LOOKS else None
    return page(
        request, "looks.html", looks=[row for row in rows if not officer.is_party(row)], older=older
    )


@lru_cache(1)
def _results(state: State, version: tuple[int, ...]) -> Markup:
    """Drawing the charts takes seconds, and they change only with the `version`."""
    starts = tables.cycles.c.start
    with state.read() as ledger:
        since = ledger.select(
            sa.select(starts).order_by(starts.desc()).offset(_SHOWN_CYCLES).limit(1)
        )
        assessment = assess(ledger, since.scalar())
        work = workload(ledger, assessment.history.cycles)
    return Markup(render("results.html", assessment=assessment, workload=work))
