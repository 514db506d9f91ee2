"""Reads topics from where the ledger says, and holds the records until they are committed."""

import logging
import time
from collections import defaultdict
from dataclasses import dataclass, field

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import OffsetOutOfRangeError

from streamaudit.config import KafkaSettings
from streamaudit.formats.batch import Place
from streamaudit.store.ledger import Offsets
from streamaudit.stream.cluster import TIMEOUT_SECONDS, Cluster, client_settings

log = logging.getLogger(__name__)

_POLL_MS = 200
_COMMIT_RECORDS = 200_000
_COMMIT_BYTES = 32 * 2**20
_COMMIT_SECONDS = 3


def place_of(record: ConsumerRecord) -> Place:
    return Place(record.topic, partition=record.partition, offset=record.offset)


@dataclass
class Uncommitted:
    """Losing these in a crash loses nothing: they are read again from the ledger's offsets."""

    records: dict[str, list[ConsumerRecord]] = field(default_factory=lambda: defaultdict(list))
    size_bytes: int = 0
    since: float = field(default_factory=time.monotonic)

    def add(self, topic: str, records: list[ConsumerRecord]) -> None:
        if not self.records:
            self.since = time.monotonic()
        self.records[topic] += records
        self.size_bytes += sum(record.serialized_value_size for record in records)

    def is_due(self) -> bool:
        count = sum(map(len, self.records.values()))
        full = count >= _COMMIT_RECORDS or self.size_bytes >= _COMMIT_BYTES
        return full or (count > 0 and time.monotonic() - self.since >= _COMMIT_SECONDS)


class Consumer:
    def __init__(
        self, settings: KafkaSettings, cluster: Cluster, topics: list[str], start: Offsets
    ) -> None:
        self._cluster, self._topics, self._start = cluster, topics, start
        self._consumer = KafkaConsumer(
            **client_settings(settings),
            group_id=settings.group_id or settings.topic_prefix,
            enable_auto_commit=False,
            auto_offset_reset="none",
            allow_auto_create_topics=False,
            isolation_level="read_committed",
            fetch_max_wait_ms=_POLL_MS,
            max_poll_records=20_000,
            metrics_enabled=False,
        )
        self.uncommitted = Uncommitted()

    def end_offsets(self) -> Offsets:
        """Where each partition ends now. Any new partition is taken on first."""
        partitions = self._cluster.partitions(self._topics)
        if new := set(partitions) - self._consumer.assignment():
            first = self._consumer.beginning_offsets(list(new), TIMEOUT_SECONDS * 1000)
            self._consumer.assign(partitions)
            for partition in new:
                self._consumer.seek(partition, self._start.get(partition, first[partition]))
        return dict(self._consumer.end_offsets(partitions, TIMEOUT_SECONDS * 1000))

    def positions(self) -> Offsets:
        """These also pass transaction markers, which no record's offset does."""
        return {
            partition: self._consumer.position(partition, timeout_ms=0)
            for partition in self._consumer.assignment()
        }

    def poll(self) -> None:
        try:
            polled = self._consumer.poll(timeout_ms=_POLL_MS)
        except OffsetOutOfRangeError as error:
            lost = error.args[0]
            first = self._consumer.beginning_offsets(list(lost), TIMEOUT_SECONDS * 1000)
            for partition, offset in lost.items():
                log.error(
                    "%s, partition %d: offset %d is gone; records may be lost; reading from %d",
                    *partition,
                    offset,
                    first[partition],
                )
                self._consumer.seek(partition, first[partition])
            return
        for partition, records in polled.items():
            self.uncommitted.add(partition.topic, records)

    def committed(self, offsets: Offsets) -> None:
        """Kafka's copy of the offsets is for lag monitors only, so it need not arrive."""
        self.uncommitted = Uncommitted()
        self._consumer.commit_async(
            {
                TopicPartition(*at): OffsetAndMetadata(offset, "", -1)
                for at, offset in offsets.items()
            }
        )

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=2000)
