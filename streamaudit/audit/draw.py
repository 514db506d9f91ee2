"""The keyed draw: uniform and without replacement, repeatable with the key and not without."""

from collections.abc import Mapping

import pyarrow as pa

from streamaudit.audit.calendar import Cycle
from streamaudit.audit.engine import Engine, numbered
from streamaudit.store.key import Key
from streamaudit.times import to_micros

DRAW_VERSION = 1
"""Recorded with each cycle. Any change to the ranking below needs a new version beside it."""

# The user's length in bytes keeps ("ab", "c") apart from ("a", "bc").
_LOWEST_RANKS = """
    SELECT cases.* FROM cases JOIN quotas USING (type)
    QUALIFY row_number() OVER (
        PARTITION BY type ORDER BY sha256(? || strlen("user") || ':' || "user" || patient)
    ) <= quota
    ORDER BY quotas." row", "user", patient
"""


def draw(
    cases: pa.Table, quotas: Mapping[str, int], key: Key, cycle: Cycle, engine: Engine
) -> pa.Table:
    """Each type's quota of cases, those with the lowest ranks."""
    cycle_key = key.digest("draw", DRAW_VERSION, to_micros(cycle.start))
    table = numbered(pa.table({"type": list(quotas), "quota": list(quotas.values())}))
    return engine.query(_LOWEST_RANKS, cycle_key, cases=cases, quotas=table).cast(cases.schema)


def inspection_id(key: Key, cycle: Cycle, user: str, patient: str) -> str:
    return key.digest("inspection", to_micros(cycle.start), user, patient)[:32]
