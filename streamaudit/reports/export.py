"""A state's contents as rows of plain data."""

import base64
import json
from collections.abc import Iterable, Iterator
from dataclasses import fields
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from streamaudit.audit.casebook import stored_calendar
from streamaudit.audit.feedback.questions import QUESTION_SCHEMA
from streamaudit.audit.intake.merging import SMALL_EVENTS
from streamaudit.audit.outside_reports import reports_with_cases
from streamaudit.audit.verdicts import findings, standing_verdict
from streamaudit.formats.batch import EVENT_SCHEMA, to_messages
from streamaudit.mechanisms.reasons import Reason
from streamaudit.model import Inspection, OutsideReport, Question, Verdict
from streamaudit.store import tables
from streamaudit.store.archive import Archive
from streamaudit.store.ledger import IS_KEPT, KEPT_SEGMENTS, Ledger
from streamaudit.store.state import State

Row = dict[str, Any]

_PLACE = ["source", "line", "partition", "offset", "entry"]
_CYCLE = ["start", "end", "budget", "over_budget", "mechanism", "simulated"]
_REASON = [field.name for field in fields(Reason)]
COLUMNS = {
    "events": EVENT_SCHEMA.names,
    "cycles": [*_CYCLE, "type", "cases", "quota", "decided", "violations", "rule_errors", *_REASON],
    "inspections": [*Inspection.model_fields, "verdict", "simulated"],
    "verdicts": [*Verdict.model_fields, "passed_on_by", "simulated"],
    "outside-reports": [
        *OutsideReport.model_fields,
        "cycle",
        "type",
        "drawn",
        "inspection",
        "verdict",
    ],
    "questions": [*Question.model_fields],
    "tallies": ["channel", "cycle", "type", "epsilon", "asked", "answers", "suspicious"],
    "cuts": ["start", "closed_at", "offsets"],
    "gaps": ["topic", "partition", "cause", "expected_offset", "resumed_offset", "noticed_at"],
    "configurations": ["applied_at", "settings"],
    "rejects": ["kind", *_PLACE, "reason", "detail", "record", "record_base64", "rejected_at"],
} | {
    table.name.replace("_", "-"): table.c.keys()[1:]
    for table in (
        tables.opened_cases,
        tables.assignments,
        tables.follow_ups,
        tables.sign_offs,
        tables.looks,
        tables.account_changes,
    )
}
"""Each export's columns as a table."""


def rows(ledger: Ledger, what: str) -> Iterator[Row]:
    """Any export that needs only the ledger."""
    own = {
        "cycles": cycles,
        "cuts": cuts,
        "inspections": inspections,
        "outside-reports": outside_reports,
        "rejects": rejects,
    }
    return own[what](ledger) if what in own else _as_stored(ledger, what)


def events(state: State, *, with_cycle: bool = False) -> Iterator[Row]:
    """Event messages, which can be replayed, unless `with_cycle` adds where each is filed."""
    segments = tables.segments.c
    with state.read() as ledger:
        calendar = stored_calendar(ledger)
        numbers = ledger.select(sa.select(segments.cycle).distinct().order_by(segments.cycle)).all()

    def parts_of(number: int, ledger: Ledger) -> list[tuple[str, Iterable[pa.Table]]]:
        """Small segments are read at once, since the daemon may merge them away."""
        found = ledger.select(KEPT_SEGMENTS.where(segments.cycle == number).order_by(segments.seq))
        parts = [(s, state.archive.parts([s.name], EVENT_SCHEMA)) for s in found]
        return [(s.filing, list(own) if s.events < SMALL_EVENTS else own) for s, own in parts]

    for (number,) in numbers:
        start = calendar.local_start(number)
        for filing, parts in state.read_files(partial(parts_of, number)):
            filed = {"cycle": start, "filing": filing} if with_cycle else {}
            yield from (message | filed for part in parts for message in to_messages(part))


def cycles(ledger: Ledger) -> Iterator[Row]:
    calendar, simulated = stored_calendar(ledger), bool(ledger.fact("simulated"))
    found = findings(ledger)
    plans = ledger.select(sa.select(tables.plans).order_by(tables.plans.c.seq))
    closed = ledger.select(sa.select(tables.cycles).order_by(tables.cycles.c.seq))
    for cycle, (_, types) in zip(closed, groupby(plans, lambda plan: plan.cycle), strict=True):
        yield {
            "start": calendar.local(cycle.start),
            "end": calendar.local(cycle.end),
            "budget": cycle.budget,
            "over_budget": cycle.over_budget,
            "mechanism": cycle.mechanism,
            "simulated": simulated,
            "types": {
                plan.type: {
                    "cases": plan.cases,
                    "quota": plan.quota,
                    "decided": found[cycle.number].decided[plan.type],
                    "violations": found[cycle.number].violations[plan.type],
                    "rule_errors": plan.rule_errors,
                }
                | vars(Reason.of(plan))
                for plan in types
            },
        }


def cuts(ledger: Ledger) -> Iterator[Row]:
    """Apart from `cycles`, which is the same whenever and however the events were read."""
    calendar = stored_calendar(ledger)
    for cycle in ledger.select(sa.select(tables.cycles).order_by(tables.cycles.c.seq)):
        start, closed_at = calendar.local(cycle.start), cycle.closed_at.isoformat()
        yield {"start": start, "closed_at": closed_at, "offsets": cycle.offsets}


def by_type(rows: Iterator[Row]) -> Iterator[Row]:
    """`cycles` as a table, with a row for each cycle and type."""
    for row in rows:
        for name, counts in row["types"].items():
            yield {column: row[column] for column in _CYCLE} | {"type": name} | counts


def inspections(ledger: Ledger) -> Iterator[Row]:
    calendar, simulated = stored_calendar(ledger), bool(ledger.fact("simulated"))
    columns = [tables.inspections.c[name] for name in Inspection.model_fields]
    query = sa.select(*columns, standing_verdict().label("verdict"))
    for row in ledger.select(query.order_by(tables.inspections.c.seq)).mappings():
        start = calendar.local_start(row["cycle"])
        yield {**row, "cycle": start, "simulated": simulated}


def outside_reports(ledger: Ledger) -> Iterator[Row]:
    """`type` and `drawn` are null while no closed cycle has a case for the report."""
    calendar = stored_calendar(ledger)
    for row in reports_with_cases(ledger):
        yield {
            "time": row.time.isoformat(),
            "user": row.user,
            "patient": row.patient,
            "note": row.note,
            "cycle": calendar.local_start(row.cycle),
            "type": row.type,
            "drawn": None if row.type is None else row.inspection is not None,
            "inspection": row.inspection,
            "verdict": row.verdict,
        }


def questions(ledger: Ledger, archive: Archive) -> Iterator[Row]:
    files = tables.files.c
    kept = sa.select(files.name).join(tables.cycles, tables.cycles.c.questions_file == files.name)
    names = ledger.select(kept.where(IS_KEPT).order_by(files.seq)).scalars().all()
    for part in archive.parts(names, QUESTION_SCHEMA):
        yield from map(json.loads, part["question"].to_pylist())


def _as_stored(ledger: Ledger, what: str) -> Iterator[Row]:
    table, calendar = tables.metadata.tables[what.replace("-", "_")], stored_calendar(ledger)
    query = sa.select(*(table.c[name] for name in COLUMNS[what])).order_by(table.c.seq)
    for row in ledger.select(query).mappings():
        plain = {name: v.isoformat() if isinstance(v, datetime) else v for name, v in row.items()}
        yield plain | ({"cycle": calendar.local_start(row["cycle"])} if "cycle" in row else {})


def rejected_records(ledger: Ledger, kind: str) -> Iterator[bytes]:
    """As they came, to be corrected and submitted again."""
    rejected = tables.rejects.c
    query = sa.select(rejected.record).where(rejected.kind == kind).order_by(rejected.seq)
    return iter(ledger.select(query).scalars())


def rejects(ledger: Ledger) -> Iterator[Row]:
    for row in ledger.select(sa.select(tables.rejects).order_by(tables.rejects.c.seq)):
        text = row.record.decode(errors="replace")
        exact = None if text.encode() == row.record else base64.b64encode(row.record).decode()
        yield {name: getattr(row, name) for name in ("kind", *_PLACE, "reason", "detail")} | {
            "record": text,
            "record_base64": exact,
            "rejected_at": row.rejected_at.isoformat(),
        }
