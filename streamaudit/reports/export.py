"""A state's contents as rows of plain data."""

import base64
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from streamaudit.audit.audit import stored_calendar
from streamaudit.audit.verdicts import findings, standing_verdict
from streamaudit.formats.batch import EVENT_SCHEMA, to_messages
from streamaudit.model import Inspection, Verdict
from streamaudit.store import tables
from streamaudit.store.archive import Archive
from streamaudit.store.ledger import Ledger

Row = dict[str, Any]

_PLACE = ["source", "line", "partition", "offset", "entry"]
_CYCLE = ["start", "end", "budget", "over_budget", "mechanism", "simulated"]
COLUMNS = {
    "events": EVENT_SCHEMA.names,
    "cycles": [*_CYCLE, "type", "cases", "quota", "decided", "violations", "rule_errors"],
    "inspections": [*Inspection.model_fields, "verdict", "simulated"],
    "verdicts": [*Verdict.model_fields, "simulated"],
    "rejects": ["kind", *_PLACE, "reason", "detail", "record", "record_base64", "rejected_at"],
}
"""Each export's columns as a table."""


def events(ledger: Ledger, archive: Archive, *, with_cycle: bool = False) -> Iterator[Row]:
    """Event messages, which can be replayed, unless `with_cycle` adds where each is filed."""
    calendar, segments = stored_calendar(ledger), tables.segments
    for segment in ledger.select(sa.select(segments).order_by(segments.c.cycle, segments.c.seq)):
        start = calendar.local(calendar.cycle(segment.cycle).start)
        filed = {"cycle": start, "filing": segment.filing} if with_cycle else {}
        for part in archive.parts([segment.name], EVENT_SCHEMA):
            yield from (message | filed for message in to_messages(part))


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
                for plan in types
            },
        }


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
        start = calendar.local(calendar.cycle(row["cycle"]).start)
        yield {**row, "cycle": start, "simulated": simulated}


def verdicts(ledger: Ledger) -> Iterator[Row]:
    """The whole history, also verdicts that a later one replaced."""
    query = sa.select(*(tables.verdicts.c[name] for name in COLUMNS["verdicts"]))
    for row in ledger.select(query.order_by(tables.verdicts.c.seq)).mappings():
        yield {**row, "time": row["time"].isoformat()}


def rejects(ledger: Ledger) -> Iterator[Row]:
    for row in ledger.select(sa.select(tables.rejects).order_by(tables.rejects.c.seq)):
        text = row.record.decode(errors="replace")
        exact = None if text.encode() == row.record else base64.b64encode(row.record).decode()
        yield {name: getattr(row, name) for name in ("kind", *_PLACE, "reason", "detail")} | {
            "record": text,
            "record_base64": exact,
            "rejected_at": row.rejected_at.isoformat(),
        }
