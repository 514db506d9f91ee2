"""The keyed draw: uniform and without replacement, repeatable with the key and not without."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamaudit.audit.calendar import Cycle
from streamaudit.audit.engine import Engine
from streamaudit.store.key import Key
from streamaudit.times import to_micros

DRAW_VERSION = 1
"""Recorded with each cycle. Any change to the ranking below needs a new version beside it."""

# The user's length in bytes keeps ("ab", "c") apart from ("a", "bc").
_RANKS = """
    SELECT ('0x' || sha256(? || strlen("user") || ':' || "user" || patient)[:16])::UBIGINT
    FROM cases
"""


def draw(
    cases: pa.Table, quotas: Mapping[str, int], key: Key, cycle: Cycle, engine: Engine
) -> pa.Table:
    """Each type's quota of cases, those with the lowest ranks. Ids break a tie."""
    cycle_key = key.digest("draw", DRAW_VERSION, to_micros(cycle.start))
    ranks = engine.query(_RANKS, cycle_key, cases=cases)[0].to_numpy()
    types = pc.index_in(cases["type"], pa.array(list(quotas))).to_numpy()
    drawn = []
    for index, quota in enumerate(quotas.values()):
        rows = np.flatnonzero(types == index)
        if 0 < quota < len(rows):
            rows = rows[ranks[rows] <= np.partition(ranks[rows], quota - 1)[quota - 1]]
        lowest = cases.take(rows).append_column("rank", pa.array(ranks[rows]))
        lowest = lowest.sort_by([(name, "ascending") for name in ("rank", "user", "patient")])
        drawn.append(lowest[:quota].drop_columns("rank"))
    return pa.concat_tables(drawn)


def inspection_id(key: Key, cycle: Cycle, user: str, patient: str) -> str:
    return key.digest("inspection", to_micros(cycle.start), user, patient)[:32]
