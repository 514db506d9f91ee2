"""How long events may wait for their commit.

Each commit adds rows to the journal for good, and Kafka keeps the records meanwhile. So a few
events show at once, and a feed that never pauses is committed about once a minute.
"""

from collections import deque
from datetime import timedelta

QUICK_SECONDS = 3
_SLOW_SECONDS = 60
_QUICK_COMMITS = 60


class Pace:
    def __init__(self, cycle_length: timedelta) -> None:
        # On a shared state a close waits for the others' commits.
        self._slow = min(max(cycle_length.total_seconds() / 100, QUICK_SECONDS), _SLOW_SECONDS)
        self._commits: deque[float] = deque(maxlen=_QUICK_COMMITS)

    def committed(self, now: float) -> None:
        self._commits.append(now)

    def wait_seconds(self, since: float) -> float:
        """For events that have been coming `since` that time."""
        is_busy = (
            len(self._commits) == _QUICK_COMMITS
            and since - self._commits[0] < _QUICK_COMMITS * self._slow
            and since - self._commits[-1] < self._slow
        )
        return self._slow if is_busy else QUICK_SECONDS
