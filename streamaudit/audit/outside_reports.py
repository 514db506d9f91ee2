"""Records violations that came to light elsewhere, each against its case.

They count in the realised loss. They are not a random sample, so no estimate or plan uses them.
"""

from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc
import sqlalchemy as sa

from streamaudit.audit.calendar import Cycle
from streamaudit.audit.casebook import Casebook
from streamaudit.audit.classify.cases import CASE_SCHEMA
from streamaudit.audit.closing.draw import inspection_id
from streamaudit.audit.verdicts import standing_verdict
from streamaudit.model import OutsideReport
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger
from streamaudit.times import to_micros


def take_outside_reports(book: Casebook, ledger: Ledger, reports: Sequence[OutsideReport]) -> int:
    """Count those that were not there already. One may come before its cycle has closed."""
    rows = [
        vars(report)
        | {
            "digest": book.key.digest(
                "outside report", to_micros(report.time), report.user, report.patient, report.note
            ),
            "user": book.crosswalk(ledger).one("user", report.user),
            "patient": book.crosswalk(ledger).one("patient", report.patient),
            "home_cycle": book.calendar.cycle_at(report.time).number,
            "received_at": book.clock(),
        }
        for report in reports
    ]
    stored = ledger.add_new(tables.outside_reports, rows)
    ledger.count({"outside_report.stored": stored, "outside_report.duplicate": len(rows) - stored})
    segments = tables.segments.c
    for home in sorted({book.calendar.cycle_at(report.time).number for report in reports}):
        filed_under = sa.select(segments.cycle).where(segments.home_cycle == home).distinct()
        for number in ledger.select(filed_under.order_by(segments.cycle)).scalars().all():
            match_closed_cycle(book, ledger, book.calendar.cycle(number))
    return stored


def match_closed_cycle(book: Casebook, ledger: Ledger, cycle: Cycle) -> None:
    """Find this cycle's cases for the reports that have none. A late access's case may be here."""
    reports, segments, cycles = tables.outside_reports.c, tables.segments.c, tables.cycles.c
    homes = sa.select(segments.home_cycle).where(segments.cycle == cycle.number)
    matched = sa.select(tables.reported_cases.c.report)
    waiting = ledger.select(
        sa.select(tables.outside_reports)
        .where(reports.home_cycle.in_(homes), reports.digest.not_in(matched))
        .order_by(reports.seq)
    ).all()
    if not waiting:
        return
    names = ledger.select(sa.select(cycles.cases_file).where(cycles.number == cycle.number))
    cases = book.state.archive.read([*ledger.kept_files(names.scalars().all())], CASE_SCHEMA)
    cases = cases.filter(pc.field("user").isin([report.user for report in waiting]))
    by_pair = {(case["user"], case["patient"]): case for case in cases.to_pylist()}
    for report in waiting:
        case = by_pair.get((report.user, report.patient))
        if case and case["first_time"] < book.calendar.cycle(report.home_cycle).end:
            would_be = inspection_id(book.key, cycle, report.user, report.patient)
            drawn = next(iter(ledger.existing(tables.inspections.c.id, [would_be])), None)
            row = {"report": report.digest, "cycle": cycle.number, "type": case["type"]}
            ledger.add(tables.reported_cases, [row | {"inspection": drawn}])


def reports_with_cases(ledger: Ledger) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    """Each report, with its `cycle` and any `type`, `inspection` and `verdict`."""
    reports, cases = tables.outside_reports, tables.reported_cases
    cycle = sa.func.coalesce(cases.c.cycle, reports.c.home_cycle).label("cycle")
    return ledger.select(
        sa.select(
            reports, cycle, cases.c.type, cases.c.inspection, standing_verdict().label("verdict")
        )
        .outerjoin(cases, cases.c.report == reports.c.digest)
        .outerjoin(tables.inspections, tables.inspections.c.id == cases.c.inspection)
        .order_by(reports.c.seq)
    ).all()
