"""Records verdicts, and says which one stands for each inspection."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from typing import Any, Literal

import sqlalchemy as sa

from streamaudit.audit.casebook import Casebook
from streamaudit.audit.parties import own_ids
from streamaudit.errors import RecordError
from streamaudit.formats.batch import Record, Reject
from streamaudit.model import Verdict
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger
from streamaudit.times import to_micros

Origin = Literal["live", "file", "simulation"]
Received = tuple[Record, Verdict]

GRAVITY = sa.case({"violation": 2, "inconclusive": 1}, value=tables.verdicts.c.verdict, else_=0)
UNKNOWN_INSPECTION = RecordError("unknown_inspection", "this state drew no such inspection")
OWN_CASE = RecordError("own_case", "the auditor is the case's user or patient")


@dataclass(frozen=True)
class Findings:
    """One cycle's standing verdicts, by type. An inconclusive one is not decided."""

    decided: Counter[str] = field(default_factory=Counter)
    violations: Counter[str] = field(default_factory=Counter)


def record_verdicts(
    book: Casebook,
    ledger: Ledger,
    verdicts: Sequence[Verdict],
    origin: Origin,
    passed_on_by: str | None = None,
) -> int:
    """Add verdicts on inspections that exist, and count those that were not there already."""
    now = book.clock()
    rows = [
        vars(verdict)
        | {
            "digest": book.key.digest(
                "verdict", *(vars(verdict) | {"time": to_micros(verdict.time)}).values()
            ),
            "simulated": origin == "simulation",
            "received_at": now,
            "held_until": verdict.time if origin == "file" else None,
            "passed_on_by": passed_on_by,
        }
        for verdict in verdicts
    ]
    stored = ledger.add_new(tables.verdicts, rows)
    ledger.count({"verdict.stored": stored, "verdict.duplicate": len(rows) - stored})
    if rows and origin == "simulation":
        ledger.set_fact("simulated", True)
    return stored


def take_verdicts(
    book: Casebook,
    ledger: Ledger,
    received: Sequence[Received],
    origin: Origin,
    passed_on_by: str | None = None,
) -> tuple[int, list[Reject]]:
    """The one way in, from Kafka, files and the console. Count the new, and reject the wrong."""
    ids, parties = [verdict.inspection for _, verdict in received], {}
    for table in (tables.inspections, tables.opened_cases):
        for case in ledger.matching(sa.select(table.c.id, table.c.user, table.c.patient), ids):
            parties[case.id] = {"user": case.user.lower(), "patient": case.patient.lower()}
    verdicts, rejects, ids_of = [], [], cache(partial(own_ids, book, ledger))
    for record, verdict in received:
        if verdict.inspection not in parties:
            rejects.append(record.reject(UNKNOWN_INSPECTION))
        elif any(
            p in ids_of(verdict.auditor)[kind] for kind, p in parties[verdict.inspection].items()
        ):
            rejects.append(record.reject(OWN_CASE))
        else:
            verdicts.append(verdict)
    return record_verdicts(book, ledger, verdicts, origin, passed_on_by), rejects


def standing_verdict(
    known_at: datetime | None = None, of: sa.ColumnElement[Any] = tables.inspections.c.id
) -> sa.ScalarSelect[Any]:
    """A column for queries on `inspections`, or `of` another id: the latest verdict, or NULL.

    At equal times the graver one stands, so that the order of arrival never matters.
    """
    verdicts = tables.verdicts.c
    query = sa.select(verdicts.verdict).where(verdicts.inspection == of)
    if known_at:
        query = query.where(sa.or_(verdicts.held_until.is_(None), verdicts.held_until < known_at))
    query = query.order_by(verdicts.time.desc(), GRAVITY.desc()).limit(1)
    return query.correlate_except(tables.verdicts).scalar_subquery()


def findings(
    ledger: Ledger, *conditions: sa.ColumnElement[bool], known_at: datetime | None = None
) -> dict[int, Findings]:
    """By cycle, for the inspections that meet the conditions."""
    inspections = tables.inspections.c
    judged = (
        sa.select(inspections.cycle, inspections.type, standing_verdict(known_at).label("verdict"))
        .where(*conditions)
        .subquery()
    )
    by_cycle: dict[int, Findings] = defaultdict(Findings)
    for cycle, name, verdict, count in ledger.select(
        sa.select(judged, sa.func.count()).group_by(*judged.c)
    ):
        by_cycle[cycle].decided[name] += count * (verdict in ("violation", "no_violation"))
        by_cycle[cycle].violations[name] += count * (verdict == "violation")
    return by_cycle
