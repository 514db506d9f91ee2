"""The work that one process does for all: closing the cycles that are due."""

import logging
import math
import time
from dataclasses import dataclass
from datetime import datetime

from streamaudit.audit.audit import Audit
from streamaudit.audit.calendar import Cycle
from streamaudit.audit.closing.close import OVER_BUDGET, close_cycle
from streamaudit.audit.closing.grouping import group_cycle, open_cycles
from streamaudit.audit.closing.published import Published
from streamaudit.audit.feedback.tallies import close_tallies
from streamaudit.stream.status import Status

log = logging.getLogger(__name__)


@dataclass
class Closer:
    audit: Audit
    status: Status

    def close_until(self, until: datetime, seconds: float = math.inf) -> bool:
        """The caller has seen the ledger pass a cut taken after `until` plus grace.

        False if some cycles are left once the `seconds` are up.
        """
        deadline = time.monotonic() + seconds
        while not self.status.stopping and time.monotonic() < deadline:
            with self.audit.state.write() as ledger:
                cycles = open_cycles(self.audit, ledger, until)
                if not cycles:
                    # Empty cycles close too, but not before a state's first case: it may be old.
                    if ledger.closed_until():
                        ledger.advance("closed_until", until)
                    close_tallies(ledger, until)
                    return True
            self.close(cycles[0])
        return False

    def close(self, cycle: Cycle, published: Published | None = None) -> None:
        audit = self.audit
        grouped = audit.state.read_files(
            lambda ledger: group_cycle(audit, ledger, cycle, keep_empty=bool(published))
        )
        with audit.state.write() as ledger:
            close = close_cycle(audit, ledger, grouped, publish=True, published=published)
        if close:
            about = {"cycle": audit.calendar.local(cycle.start)}
            counts = {"cases": close.cases.total(), "inspections": len(close.inspections)}
            log.info("took over a cycle" if published else "closed a cycle", extra=about | counts)
            doubts = close.grouped.doubts.warnings()
            for warning in [*close.warnings, *doubts, *[OVER_BUDGET] * close.over_budget]:
                log.warning(warning, extra=about)
