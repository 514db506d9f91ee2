"""The daemon's loop: read, commit, close what is due, publish."""

import logging
import time
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from kafka.errors import RetriableError

from streamaudit.audit.audit import Audit
from streamaudit.audit.calendar import Cycle
from streamaudit.audit.close import (
    OVER_BUDGET,
    latest_closable,
    open_cycles,
    prepare_close,
    record_close,
)
from streamaudit.audit.configurations import journal_config
from streamaudit.audit.doubts import Doubts
from streamaudit.audit.published import Published, forgotten_closes
from streamaudit.audit.retention import apply_retention
from streamaudit.audit.tallies import close_tallies
from streamaudit.errors import ConfigError
from streamaudit.store.ledger import Offsets
from streamaudit.store.state import set_aside_unlisted
from streamaudit.stream.clock import GuardedClock
from streamaudit.stream.cluster import Cluster, connect
from streamaudit.stream.commit import commit
from streamaudit.stream.consumer import Consumer, read_values
from streamaudit.stream.publisher import Publisher

log = logging.getLogger(__name__)

_SURVEY_SECONDS = 2
_READY_SECONDS = 30
_CLOCKS_DIFFER = timedelta(days=1)  # at most, between this host's and a record's stamp


@dataclass
class Status:
    """What only the running daemon knows. The web server's threads read it."""

    clock: GuardedClock
    last_success: float | None = None
    lag: int = 0
    stopping: bool = False

    def is_ready(self) -> bool:
        success = self.last_success
        working = success is not None and time.monotonic() - success < _READY_SECONDS
        return working and not self.stopping and not self.clock.jump()


@dataclass(frozen=True)
class Cut:
    """The cycles that end by `until` may close once the input is read up to `ends`."""

    until: datetime
    ends: Offsets


def run_daemon(audit: Audit, status: Status) -> None:
    """Until `status.stopping` is set."""
    with audit.state.write() as ledger:
        if ledger.fact("simulated"):
            raise ConfigError(
                f"{audit.state.folder}: holds simulated verdicts, so it cannot be used for live "
                "work; give `run` a state of its own"
            )
        journal_config(audit, ledger)
        start, topic_ids = ledger.offsets(), ledger.fact("topic_ids") or {}
    config = audit.config
    topics = [config.kafka.topic(kind) for kind in config.kinds_read]
    with connect(config.kafka) as cluster:
        cluster.create_missing_topics(config.kinds_read + config.kinds_written)
        with (
            closing(Consumer(cluster, topics, start, topic_ids)) as consumer,
            closing(Publisher(cluster)) as publisher,
        ):
            log.info("reading", extra={"topics": topics})
            _Daemon(audit, status, cluster, consumer, publisher).run()


@dataclass
class _Daemon:
    audit: Audit
    status: Status
    cluster: Cluster
    consumer: Consumer
    publisher: Publisher
    forgotten: list[Published] | None = None
    cut: Cut | None = None
    cut_until: datetime | None = None
    surveyed: float = 0
    clock_jumped: bool = False

    def run(self) -> None:
        while not self.status.stopping:
            try:
                if self.forgotten is None:
                    self._find_forgotten()
                elif self.forgotten:
                    self._take_over(self.forgotten)
                else:
                    self._step()
            except RetriableError as error:
                self.status.last_success, self.surveyed = None, 0
                log.warning("Kafka is not answering; trying again", extra={"cause": str(error)})
                time.sleep(1)
        self._commit()

    def _step(self) -> None:
        self._survey()
        self.consumer.poll()
        if self.consumer.received.gaps:
            self.cut = self.cut_until = None  # its offsets may no longer exist
        if self.cut and self.consumer.reached(self.cut.ends):
            self._commit()
            self._close_until(self.cut.until)
            self.cut = None
            apply_retention(self.audit)
        elif self.consumer.received.is_due():
            self._commit()
        self.publisher.publish_outbox(self.audit)
        self.status.last_success = self.surveyed

    def _survey(self) -> None:
        """Ask where the partitions end: for a cut if one is due, and otherwise now and then."""
        until = latest_closable(self.audit)  # the clock is read first, and the offsets after
        needs_cut = self.cut is None and until != self.cut_until
        if not needs_cut and time.monotonic() - self.surveyed < _SURVEY_SECONDS:
            return
        ends, positions = self.consumer.survey(), self.consumer.positions
        self.status.lag = sum(max(end - positions[at], 0) for at, end in ends.items())
        self.surveyed = time.monotonic()
        if needs_cut:
            self.cut, self.cut_until = Cut(until, ends), until
        jump = self.status.clock.jump()
        if jump and not self.clock_jumped:
            log.error(
                "the clock has jumped ahead, and cycles close by the old one; correct it, or "
                "restart with --trust-clock",
                extra={"seconds": round(jump.total_seconds())},
            )
        self.clock_jumped = bool(jump)

    def _commit(self) -> None:
        had_records = bool(self.consumer.received.records)
        reading = replace(self.audit.reading(), now=self.status.clock.latest())
        commit(self.audit, self.cluster, self.consumer, reading)
        with self.audit.state.read() as ledger:
            if had_records and ledger.closed_until() is None:
                self.cut_until = None  # a state's first events may be for cycles long due

    def _close_until(self, until: datetime) -> None:
        for cycle in open_cycles(self.audit, until):
            if self.status.stopping:
                return
            self._close(cycle)
        with self.audit.state.write() as ledger:
            # Empty cycles close too, but not before a state's first case: it may be an old one.
            if ledger.closed_until():
                ledger.advance("closed_until", until)
            close_tallies(ledger, until)

    def _close(self, cycle: Cycle, published: Published | None = None) -> None:
        close = prepare_close(self.audit, cycle, published)
        with self.audit.state.write() as ledger:
            if isinstance(close, Doubts):
                ledger.advance("closed_until", cycle.end)
                return
            record_close(self.audit, ledger, close, publish=True)
        about = {"cycle": self.audit.calendar.local(cycle.start)}
        counts = {"cases": close.cases.total(), "inspections": len(close.inspections)}
        log.info("took over a cycle" if published else "closed a cycle", extra=about | counts)
        for warning in [
            *close.warnings,
            *close.doubts.warnings(),
            *[OVER_BUDGET] * close.over_budget,
        ]:
            log.warning(warning, extra=about)

    def _find_forgotten(self) -> None:
        with self.audit.state.read() as ledger:
            last = ledger.time("last_published")
        since, topic = last and last - _CLOCKS_DIFFER, self.audit.config.kafka.topic
        heads = read_values(self.cluster, topic("heads"), since)
        inspections = read_values(self.cluster, topic("inspections"), since)
        asks = self.audit.config.channels
        questions = read_values(self.cluster, topic("questions"), since) if asks else []
        self.forgotten = forgotten_closes(self.audit, heads, inspections, questions)
        if self.forgotten:
            log.warning(
                "this state is older than what was published; taking over those cycles",
                extra={"cycles": len(self.forgotten)},
            )
            set_aside_unlisted(self.audit.state)

    def _take_over(self, forgotten: list[Published]) -> None:
        """Read up to exactly the cut of the oldest forgotten close, and repeat it."""
        published, ends = forgotten[0], self.consumer.survey()
        if published.heads:
            cut = {(topic, number): offset for topic, number, offset in published.heads[0].offsets}
        else:  # no verdict is read before its inspection is known
            cut = {
                at: end
                for at, end in ends.items()
                if at[0] == self.cluster.settings.topic("events")
            }
        limits = {at: min(cut.get(at, 0), end) for at, end in ends.items()}
        if not open_cycles(self.audit, published.cycle.start):
            # The cycles in between closed empty, so their late events were carried to this one.
            self._close_until(published.cycle.start)
        self.consumer.poll(limits)
        reached = self.consumer.reached(limits)
        if reached or self.consumer.received.is_due():
            self._commit()
        if reached:
            self._close_until(published.cycle.start)  # those of which nothing was published
        if reached and not self.status.stopping:
            self._close(published.cycle, published)
            del forgotten[0]
