"""The ledger's tables. A change here needs a migration, and a test fails without one."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from streamaudit.times import from_micros, to_micros


class Instant(sa.TypeDecorator[datetime]):
    """Microseconds since the epoch, which every database orders and returns alike."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else to_micros(value)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else from_micros(value)


metadata = sa.MetaData()
EVIDENCE: list[sa.Table] = []


def _required(**types: sa.types.TypeEngine[Any] | type[Any]) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: sa.types.TypeEngine[Any] | type[Any]) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def _numbered(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    seq = sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)
    return sa.Table(name, metadata, seq, *parts)


def _evidence(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    """A table of evidence. Rows are only added, and `seq` is each one's place in `journal`."""
    EVIDENCE.append(_numbered(name, *parts))
    return EVIDENCE[-1]


journal = _numbered("journal", *_required(kind=sa.Text, digest=sa.Text, head=sa.Text))

files = _evidence(
    "files", *_required(name=sa.Text, digest=sa.Text), sa.Index("files_by_name", "name")
)

# What retention or merging removed: a row of `rejects`, or the file that a row of `files` lists.
erasures = _evidence(
    "erasures", *_required(target=sa.BigInteger, erased_at=Instant), sa.UniqueConstraint("target")
)

gaps = _evidence(
    "gaps",
    *_required(topic=sa.Text, partition=sa.Integer, cause=sa.Text, noticed_at=Instant),
    *_required(expected_offset=sa.BigInteger, resumed_offset=sa.BigInteger),
)


configurations = _evidence(
    "configurations",
    *_required(settings=sa.JSON, applied_at=Instant),
)

segments = _evidence(
    "segments",
    *_required(name=sa.Text, events=sa.Integer),
    *_required(first_time=Instant, last_time=Instant),
    # The cycle in which the events happened, and the one under which they are filed.
    *_required(home_cycle=sa.BigInteger, cycle=sa.BigInteger, filing=sa.Text),
    sa.UniqueConstraint("name"),
    sa.Index("segments_by_home", "home_cycle", "last_time"),
    sa.Index("segments_by_cycle", "cycle"),
)

rejects = _evidence(
    "rejects",
    *_required(digest=sa.Text, kind=sa.Text, rejected_at=Instant, source=sa.Text),
    *_optional(line=sa.BigInteger, partition=sa.Integer, offset=sa.BigInteger, entry=sa.Integer),
    *_required(reason=sa.Text, detail=sa.Text, record=sa.LargeBinary),
    sa.UniqueConstraint("digest"),
    sa.Index("rejects_by_time", "rejected_at"),
)

cycles = _evidence(
    "cycles",
    *_required(number=sa.BigInteger, start=Instant, end=Instant, closed_at=Instant),
    *_required(budget=sa.Double, over_budget=sa.Boolean, mechanism=sa.Text),
    # What the close read, so that it can be recomputed.
    *_required(
        configuration=sa.BigInteger, directory=sa.JSON, offsets=sa.JSON, draw_version=sa.Integer
    ),
    *_required(last_verdict=sa.BigInteger, planned_for=Instant),
    *_required(cases_file=sa.Text, mechanism_digest=sa.Text),
    # Set if the close was taken over after a restore: the published heads that were lost.
    *_optional(lost_heads=sa.JSON),
    *_optional(questions_file=sa.Text),
    *_required(events=sa.BigInteger, excluded=sa.BigInteger, directory_sizes=sa.JSON),
    *_required(unknown_types=sa.Integer, unknown_users=sa.Integer, unknown_patients=sa.Integer),
    sa.UniqueConstraint("number"),
)

plans = _evidence(
    "plans",
    *_required(cycle=sa.BigInteger, type=sa.Text, cases=sa.Integer, quota=sa.Integer),
    *_required(cost=sa.Double, loss_internal=sa.Double, loss_external=sa.Double),
    *_required(rate=sa.Double, uncertainty=sa.Double, worth=sa.Double, cap=sa.Text, policy=sa.Text),
    *_required(rule_errors=sa.Integer),
    sa.UniqueConstraint("cycle", "type"),
)

inspections = _evidence(
    "inspections",
    *_required(id=sa.Text, cycle=sa.BigInteger, type=sa.Text, user=sa.Text, patient=sa.Text),
    *_required(probability=sa.Double, event_count=sa.Integer, mandatory=sa.Boolean),
    sa.UniqueConstraint("id"),
    sa.Index("inspections_by_user", "user"),
    sa.Index("inspections_by_patient", "patient"),
    sa.Index("inspections_by_cycle", "cycle"),
)

verdicts = _evidence(
    "verdicts",
    *_required(digest=sa.Text, inspection=sa.Text, verdict=sa.Text, auditor=sa.Text, time=Instant),
    *_required(simulated=sa.Boolean, received_at=Instant),
    # A verdict from a file informs only the plans made after `held_until`.
    *_optional(note=sa.Text, held_until=Instant),
    # The account whose API token brought it.
    *_optional(passed_on_by=sa.Text),
    sa.UniqueConstraint("digest"),
    sa.Index("verdicts_by_inspection", "inspection"),
    sa.Index("verdicts_held", "held_until"),
)

outside_reports = _evidence(
    "outside_reports",
    *_required(digest=sa.Text, time=Instant, user=sa.Text, patient=sa.Text, received_at=Instant),
    *_required(home_cycle=sa.BigInteger),
    *_optional(note=sa.Text),
    sa.UniqueConstraint("digest"),
    sa.Index("outside_reports_by_home", "home_cycle"),
)

# The case that an outside report is about, added once that case's cycle has closed.
reported_cases = _evidence(
    "reported_cases",
    *_required(report=sa.Text, cycle=sa.BigInteger, type=sa.Text),
    *_optional(inspection=sa.Text),
    sa.UniqueConstraint("report"),
)

# Below, `inspection` is the id of an inspection or of a case that was opened by hand.

opened_cases = _evidence(
    "opened_cases",
    *_required(id=sa.Text, cycle=sa.BigInteger, user=sa.Text, patient=sa.Text),
    *_required(event_count=sa.Integer, opened_by=sa.Text, time=Instant, reason=sa.Text),
    *_optional(type=sa.Text),
    sa.UniqueConstraint("id"),
)

assignments = _evidence(
    "assignments",
    *_required(inspection=sa.Text, step=sa.Text, actor=sa.Text, time=Instant),
    *_optional(assignee=sa.Text, note=sa.Text),
    sa.Index("assignments_by_inspection", "inspection"),
)

follow_ups = _evidence(
    "follow_ups",
    *_required(inspection=sa.Text, status=sa.Text, discovered=sa.Text, actor=sa.Text, time=Instant),
    *_optional(outcome=sa.Text),
)

sign_offs = _evidence(
    "sign_offs",
    *_required(start=Instant, end=Instant, officer=sa.Text, time=Instant, head=sa.Text),
    *_required(inspections=sa.Integer, pending=sa.Integer, violations=sa.Integer),
    *_optional(note=sa.Text),
)

looks = _evidence(
    "looks",
    *_required(time=Instant, viewer=sa.Text, what=sa.Text),
    *_optional(inspection=sa.Text, user=sa.Text, patient=sa.Text),
)

account_changes = _evidence(
    "account_changes", *_required(time=Instant, account=sa.Text, change=sa.Text)
)


def _tally() -> list[sa.Column[Any]]:
    return [
        *_required(channel=sa.Text, cycle=sa.BigInteger, type=sa.Text, epsilon=sa.Double),
        *_required(asked=sa.Integer, answers=sa.Integer, suspicious=sa.Integer),
        *_required(if_clean=sa.Double, if_violation=sa.Double),
    ]


tallies = _evidence("tallies", *_tally(), sa.UniqueConstraint("channel", "cycle", "type"))

# The tables below are working memory, and their rows change.

open_tallies = sa.Table(
    "open_tallies",
    metadata,
    *_tally(),
    *_required(text=sa.Text, suspicious_answer=sa.Boolean, expires=Instant),
    sa.PrimaryKeyConstraint("channel", "cycle", "type"),
)

tokens = sa.Table(
    "tokens",
    metadata,
    *_required(digest=sa.Text, channel=sa.Text, cycle=sa.BigInteger, type=sa.Text),
    *_required(spent=sa.Boolean),
    sa.PrimaryKeyConstraint("digest"),
)

# That a person was asked about a user and a patient, both as keyed digests.
askings = sa.Table(
    "askings",
    metadata,
    *_required(subject=sa.Text, person=sa.Text, epsilon=sa.Double, cycle_start=Instant),
    sa.PrimaryKeyConstraint("subject"),
    sa.Index("askings_by_time", "cycle_start"),
)

accounts = sa.Table(
    "accounts",
    metadata,
    *_required(name=sa.Text, role=sa.Text),
    *_optional(user_id=sa.Text, patient_id=sa.Text, oidc_subject=sa.Text, password_hash=sa.Text),
    sa.PrimaryKeyConstraint("name"),
)

sessions = sa.Table(
    "sessions",
    metadata,
    *_required(digest=sa.Text, account=sa.Text, kind=sa.Text, last_used=Instant, expires=Instant),
    sa.PrimaryKeyConstraint("digest"),
)

failed_logins = sa.Table(
    "failed_logins",
    metadata,
    *_required(digest=sa.Text, attempts=sa.Integer, last=Instant),
    sa.PrimaryKeyConstraint("digest"),
)

facts = sa.Table(
    "facts", metadata, sa.Column("name", sa.Text, primary_key=True), *_required(value=sa.JSON)
)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    *_required(value=sa.BigInteger),
)

offsets = sa.Table(
    "offsets",
    metadata,
    sa.Column("topic", sa.Text, primary_key=True),
    sa.Column("partition", sa.Integer, primary_key=True, autoincrement=False),
    *_required(next_offset=sa.BigInteger),
)

outbox = _numbered("outbox", *_required(kind=sa.Text, key=sa.Text, value=sa.Text))
