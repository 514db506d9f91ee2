"""An evidence pack: a period's audit as a zip of plain files, readable without streamaudit."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterable
from datetime import datetime
from typing import IO

import sqlalchemy as sa

from streamaudit.audit.casebook import stored_calendar
from streamaudit.reports import export
from streamaudit.reports.assessment import assess
from streamaudit.reports.export import Row
from streamaudit.reports.pages import render
from streamaudit.reports.writers import write_csv
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger


def write_pack(
    ledger: Ledger, since: datetime | None, until: datetime | None, output: IO[bytes]
) -> str:
    """Return the period that it covers."""
    assessment, (seq, head) = assess(ledger, since, until), ledger.head()
    start, end = assessment.starts[0], assessment.end

    def within(rows: Iterable[Row], column: str = "cycle") -> list[Row]:
        return [row for row in rows if start <= datetime.fromisoformat(row[column]) < end]

    parts = {
        "cycles": within(export.by_type(export.cycles(ledger)), "start"),
        "inspections": within(export.inspections(ledger)),
        "opened-cases": within(export.rows(ledger, "opened-cases")),
        "outside-reports": within(export.outside_reports(ledger)),
        "sign-offs": [
            row
            for row in export.rows(ledger, "sign-offs")
            if datetime.fromisoformat(row["start"]) < end
            and datetime.fromisoformat(row["end"]) > start
        ],
        "gaps": list(export.rows(ledger, "gaps")),
    }
    ids = {row["id"] for name in ("inspections", "opened-cases") for row in parts[name]}
    for name in ("verdicts", "assignments", "follow-ups"):
        parts[name] = [row for row in export.rows(ledger, name) if row["inspection"] in ids]

    files = {f"{name}.csv": _csv(rows, export.COLUMNS[name]) for name, rows in parts.items()}
    files["journal.csv"] = _journal(ledger, start)
    files["configurations.json"] = _configurations(ledger, start, end)
    files["report.html"] = render("report.html", assessment=assessment).encode()
    files["README.txt"] = render("pack.txt", assessment=assessment, seq=seq, head=head).encode()
    sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items())
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as pack:
        for name, data in sorted({**files, "SHA256SUMS": sums.encode()}.items()):
            pack.writestr(name, data)
    return assessment.period


def _csv(rows: Iterable[Row], columns: list[str]) -> bytes:
    write_csv(rows, columns, output := io.BytesIO())
    return output.getvalue()


def _journal(ledger: Ledger, start: datetime) -> bytes:
    """From the last close before the period, so that it passes every head published since."""
    cycles, journal = tables.cycles.c, tables.journal
    first = (
        ledger.select(sa.select(sa.func.max(cycles.seq)).where(cycles.start < start)).scalar() or 0
    )
    rows = ledger.select(sa.select(journal).where(journal.c.seq >= first).order_by(journal.c.seq))
    return _csv((row._asdict() for row in rows), journal.c.keys())


def _configurations(ledger: Ledger, start: datetime, end: datetime) -> bytes:
    cycles, stored, calendar = tables.cycles.c, tables.configurations, stored_calendar(ledger)
    used = (
        sa.select(cycles.configuration, sa.func.min(cycles.start))
        .where(cycles.start >= start, cycles.start < end)
        .group_by(cycles.configuration)
        .order_by(cycles.configuration)
    )
    settings = [
        {
            "first_cycle": calendar.local(first),
            "settings": ledger.select(sa.select(stored.c.settings).filter_by(seq=seq)).scalar(),
        }
        for seq, first in ledger.select(used).all()
    ]
    return json.dumps(settings, indent=2, ensure_ascii=False).encode()
