"""A state, with all that it takes to add feedback to it. It needs no configuration and no lock."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from streamaudit.audit.calendar import Calendar
from streamaudit.audit.classify.crosswalk import CROSSWALK_SCHEMA, Crosswalk
from streamaudit.store.key import Key
from streamaudit.store.ledger import Ledger
from streamaudit.store.state import State

Clock = Callable[[], datetime]


def wall_clock() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Casebook:
    calendar: Calendar
    state: State
    key: Key
    clock: Clock

    def crosswalk(self, ledger: Ledger) -> Crosswalk:
        """As the last close read it."""
        last = ledger.last_cycle()
        return archived_crosswalk(self.state, last.directory.get("crosswalk") if last else None)


def stored_calendar(ledger: Ledger) -> Calendar:
    stored = ledger.fact("calendar") or {"seconds": 86_400, "timezone": "UTC"}
    return Calendar(timedelta(seconds=stored["seconds"]), ZoneInfo(stored["timezone"]))


@lru_cache(2)
def archived_crosswalk(state: State, name: str | None) -> Crosswalk:
    return Crosswalk(state.archive.read([name], CROSSWALK_SCHEMA) if name else None)
