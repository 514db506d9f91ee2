"""The daemon's loop: read, commit, close what is due, publish."""

import logging
import time
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from kafka.errors import RetriableError

from streamaudit.audit.audit import Audit
from streamaudit.audit.closing.grouping import latest_closable, open_cycles
from streamaudit.audit.closing.published import Published
from streamaudit.audit.configurations import journal_config
from streamaudit.audit.intake.merging import merge_small_segments
from streamaudit.audit.retention import apply_retention
from streamaudit.errors import ConfigError
from streamaudit.store.archive import MissingFileError
from streamaudit.store.ledger import Offsets
from streamaudit.stream.closer import Closer
from streamaudit.stream.cluster import Cluster, connect
from streamaudit.stream.feed import Feed, FencedError
from streamaudit.stream.group import Member
from streamaudit.stream.publisher import Publisher
from streamaudit.stream.status import Status
from streamaudit.stream.takeover import find_forgotten, take_over

log = logging.getLogger(__name__)

_SURVEY_SECONDS = 2
_CHORE_SECONDS = 0.5
_TURN_SECONDS = 10
_MOST_FILES_MISSED = 5  # between two closes


@dataclass(frozen=True)
class Cut:
    """The cycles that end by `until` may close once the ledger has passed `ends`."""

    until: datetime
    ends: Offsets


def run_daemon(audit: Audit, status: Status) -> None:
    """Until `status.stopping` is set."""
    config = audit.config
    with audit.state.write() as ledger:
        if ledger.fact("simulated"):
            raise ConfigError(
                f"{audit.state.folder}: holds simulated verdicts, so it cannot be used for live "
                "work; give `run` a state of its own"
            )
        journal_config(audit, ledger)
    with connect(config.kafka) as cluster:
        cluster.create_missing_topics(config.kinds_read + config.kinds_written)
        with closing(_Daemon(audit, status, cluster)) as daemon:
            daemon.run()


class _Daemon:
    def __init__(self, audit: Audit, status: Status, cluster: Cluster) -> None:
        self._audit, self._status, self._cluster = audit, status, cluster
        self._topics = [audit.config.kafka.topic(kind) for kind in audit.config.kinds_read]
        self._closer, self._publisher = Closer(audit, status), Publisher(cluster)
        self._forgotten: list[Published] | None = None
        self._member: Member | None = None
        self._feed: Feed | None = None
        self._cut: Cut | None = None
        self._cut_until: datetime | None = None
        self._surveyed = self._chores_done = 0.0
        self._clock_jumped, self._files_missed = False, 0

    def run(self) -> None:
        log.info("reading", extra={"topics": self._topics})
        while not self._status.stopping:
            try:
                if self._forgotten is None:
                    self._forgotten = find_forgotten(self._audit, self._cluster)
                elif not self._forgotten:
                    self._step()
                elif take_over(self._forgotten[0], self._feed_of(None), self._closer):
                    del self._forgotten[0]
            except RetriableError as error:
                self._pause("Kafka is not answering; trying again", str(error))
            except FencedError:
                log.warning("fenced: another process has read on; starting again from the ledger")
                self._drop_feed()
            except (sa.exc.OperationalError, sa.exc.InternalError, MissingFileError) as error:
                # A database server comes back, and a merged file is replaced. Others stay missing.
                self._files_missed += isinstance(error, MissingFileError)
                if not self._audit.state.is_shared or self._files_missed > _MOST_FILES_MISSED:
                    raise
                self._leave_group()  # another process may still reach the ledger
                self._pause("the shared state is not answering; trying again", type(error).__name__)
        if self._feed:
            with suppress(FencedError):
                self._feed.commit()

    def close(self) -> None:
        self._leave_group()
        self._publisher.close()

    def _leave_group(self) -> None:
        self._drop_feed()
        member, self._member = self._member, None
        if member:
            member.close()

    def _step(self) -> None:
        if self._audit.state.is_shared and not self._member:
            with self._audit.state.read():  # it joins only if it can do the work
                self._member = Member(self._cluster, self._topics)
        feed = self._feed_of(self._member.partitions() if self._member else None)
        consumer, was_surveyed = feed.consumer, self._survey(feed)
        consumer.poll()
        if consumer.received.has_lost():
            self._cut = self._cut_until = None  # its offsets may no longer exist
        is_at_cut = bool(
            self._cut and consumer.reached(self._cut.ends) and not feed.has_passed(self._cut.ends)
        )
        if is_at_cut or feed.is_due() or (was_surveyed and not consumer.received.count):
            feed.commit(wait=is_at_cut or not consumer.received.is_large())
        if self._status.is_closer and (
            is_at_cut or time.monotonic() - self._chores_done > _CHORE_SECONDS
        ):
            self._do_chores()
        self._status.last_success = self._surveyed

    def _feed_of(self, partitions: Collection[tuple[str, int]] | None) -> Feed:
        if self._feed is None or self._feed.partitions != partitions:
            self._drop_feed()
            show = (self._member or self._cluster).show_progress
            self._feed = Feed(self._audit, self._cluster, self._status.clock, partitions, show)
            # Whoever has the first partition of the events closes. The ledger has the last word.
            self._status.is_closer = partitions is None or (self._topics[0], 0) in partitions
        return self._feed

    def _drop_feed(self) -> None:
        """What it had read and not committed is read again, here or elsewhere."""
        feed, self._feed = self._feed, None
        self._cut, self._cut_until, self._surveyed = None, None, 0
        if feed:
            feed.close()

    def _survey(self, feed: Feed) -> bool:
        """Ask where the partitions end: for a cut if one is due, and otherwise now and then."""
        until = latest_closable(self._audit)  # the clock is read first, and the offsets after
        needs_cut = self._status.is_closer and self._cut is None and until != self._cut_until
        if not needs_cut and time.monotonic() - self._surveyed < _SURVEY_SECONDS:
            return False
        ends, positions = feed.consumer.survey(), feed.consumer.positions
        self._status.lag = sum(max(ends.get(at, 0) - offset, 0) for at, offset in positions.items())
        self._status.partitions, self._surveyed = len(positions), time.monotonic()
        if needs_cut:
            self._cut, self._cut_until = Cut(until, ends), until
        elif self._cut and any(ends.get(at, 0) < end for at, end in self._cut.ends.items()):
            self._cut = self._cut_until = None  # another process's partition has lost records
        jump = self._status.clock.jump()
        if jump and not self._clock_jumped:
            log.error(
                "the clock has jumped ahead, and cycles close by the old one; correct it, or "
                "restart with --trust-clock",
                extra={"seconds": round(jump.total_seconds())},
            )
        self._clock_jumped = bool(jump)
        return True

    def _do_chores(self) -> None:
        cut, audit = self._cut, self._audit
        with audit.state.read() as ledger:
            read = ledger.offsets()
            if (
                not cut
                and not ledger.closed_until()
                and open_cycles(audit, ledger, self._cut_until)
            ):
                self._cut_until = None  # a state's first events may be for cycles long due
        is_passed = cut and all(read.get(at, 0) >= end for at, end in cut.ends.items())
        # A backlog is closed in turns, between which the loop sees if this is still the closer.
        if cut and is_passed and self._closer.close_until(cut.until, _TURN_SECONDS):
            self._cut, self._files_missed = None, 0
            apply_retention(audit)
        self._publisher.publish_outbox(audit)
        merge_small_segments(audit)
        self._chores_done = time.monotonic()

    def _pause(self, message: str, cause: str) -> None:
        self._status.last_success, self._surveyed = None, 0
        log.warning(message, extra={"cause": cause})
        time.sleep(1)
