"""Keeps rejected records, each with its place and the reason."""

import hashlib
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from streamaudit.audit.audit import Audit
from streamaudit.formats.batch import Reject
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

REJECT_SCHEMA = pa.schema(
    dict.fromkeys(["digest", "kind", "source", "reason", "detail"], pa.string())
    | dict.fromkeys(["line", "partition", "offset", "entry"], pa.int64())
    | {"record": pa.large_binary()}
)


def reject_rows(audit: Audit, kind: str, rejects: Sequence[Reject]) -> list[dict[str, Any]]:
    """The digest leaves out a file's folder, so that replaying the file again adds nothing."""
    rows = []
    for reject in rejects:
        place = vars(reject.place)
        where = place | {"source": PurePath(reject.place.source).name}
        record = hashlib.sha256(reject.record).hexdigest()
        digest = audit.key.digest("reject", kind, reject.reason, record, *where.values())
        rows.append(
            place
            | {"digest": digest, "kind": kind, "record": reject.record}
            | {"reason": reject.reason, "detail": reject.detail}
        )
    return rows


def keep_rejects(audit: Audit, ledger: Ledger, rows: Sequence[dict[str, Any]]) -> None:
    now = {"rejected_at": audit.clock()}
    ledger.add_new(tables.rejects, (row | now for row in rows))


def reject_messages(audit: Audit, ledger: Ledger, kind: str, rejects: Sequence[Reject]) -> None:
    keep_rejects(audit, ledger, reject_rows(audit, kind, rejects))
    ledger.count({f"{kind}.rejected": len(rejects)})
