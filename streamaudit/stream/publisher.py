"""Sends the ledger's outbox to Kafka. After a crash a message may be sent again, unchanged."""

from contextlib import suppress

import sqlalchemy as sa
from kafka import KafkaProducer
from kafka.errors import KafkaError

from streamaudit.config import KafkaSettings
from streamaudit.store import tables
from streamaudit.store.state import State
from streamaudit.stream.cluster import TIMEOUT_SECONDS, client_settings

_MESSAGES_AT_ONCE = 5000


class Publisher:
    def __init__(self, settings: KafkaSettings, state: State) -> None:
        self._settings, self._state = settings, state
        self._producer = KafkaProducer(
            **client_settings(settings),
            acks="all",
            enable_idempotence=True,
            allow_auto_create_topics=False,
            linger_ms=5,
            max_block_ms=TIMEOUT_SECONDS * 1000,
            request_timeout_ms=TIMEOUT_SECONDS * 1000,
            delivery_timeout_ms=2 * TIMEOUT_SECONDS * 1000,
            metrics_enabled=False,
        )

    def publish(self) -> None:
        """A message leaves the outbox only once every in-sync replica has it."""
        oldest = sa.select(tables.outbox).order_by(tables.outbox.c.seq).limit(_MESSAGES_AT_ONCE)
        with self._state.read() as ledger:
            messages = ledger.select(oldest).all()
        if not messages:
            return
        receipts = [
            self._producer.send(self._settings.topic(m.kind), m.value.encode(), key=m.key.encode())
            for m in messages
        ]
        for receipt in receipts:
            receipt.get(timeout=3 * TIMEOUT_SECONDS)
        with self._state.write() as ledger:
            ledger.clear_outbox([message.seq for message in messages])

    def close(self) -> None:
        with suppress(KafkaError):  # what is unsent is still in the outbox
            self._producer.close(timeout=1)
