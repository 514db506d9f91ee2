"""Connects to Kafka, and sees to it that the topics exist."""

import logging
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from streamaudit.config import KafkaSettings
from streamaudit.errors import StreamauditError

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


def client_settings(settings: KafkaSettings) -> dict[str, Any]:
    return {
        "bootstrap_servers": list(settings.bootstrap_servers),
        "client_id": "streamaudit",
        "bootstrap_timeout_ms": TIMEOUT_SECONDS * 1000,
        "reconnect_backoff_max_ms": 2000,
    }


class Cluster:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        try:
            self._admin = KafkaAdminClient(
                **client_settings(settings), request_timeout_ms=TIMEOUT_SECONDS * 1000
            )
        except KafkaError as error:
            raise StreamauditError(
                f"cannot reach Kafka at {', '.join(settings.bootstrap_servers)} "
                f"({type(error).__name__}); check kafka.bootstrap_servers"
            ) from None

    def create_missing_topics(self) -> None:
        """With the broker's default partitions and replication."""
        described = self._admin.describe_topics(self._settings.topics)
        missing = sorted(topic["name"] for topic in described if topic["error_code"])
        if not missing:
            return
        results = self._admin.create_topics(missing, raise_errors=False)["topics"]
        refused = [
            f"{topic['name']} ({for_code(topic['error_code']).__name__})"
            for topic in results
            if topic["error_code"] not in (0, TopicAlreadyExistsError.errno)
        ]
        if refused:
            raise StreamauditError(
                f"Kafka refused to create these missing topics: {', '.join(refused)}; "
                "create them, or allow this client to"
            )
        self._admin.wait_for_topics(missing, timeout_ms=3 * TIMEOUT_SECONDS * 1000)
        log.info("created topics: %s", ", ".join(missing))

    def partitions(self, topics: list[str]) -> list[TopicPartition]:
        """Asked of the broker each time. The consumer's own list may be minutes old."""
        partitions = []
        for topic in self._admin.describe_topics(topics):
            if topic["error_code"]:
                raise for_code(topic["error_code"])(topic["name"])
            numbers = [partition["partition_index"] for partition in topic["partitions"]]
            partitions += [TopicPartition(topic["name"], number) for number in numbers]
        return partitions

    def close(self) -> None:
        self._admin.close()
