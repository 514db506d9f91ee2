"""Decodes Kafka's records, each with its topic, partition and offset as its place."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
from kafka.consumer.fetcher import ConsumerRecord

from streamaudit.errors import InputError
from streamaudit.formats.batch import Batch, Place, Record, Reject, joined
from streamaudit.formats.files import open_events
from streamaudit.formats.messages import M, Messages, Reading
from streamaudit.formats.records import decode_records, parse
from streamaudit.formats.source import Source
from streamaudit.model import Answer
from streamaudit.stream.cluster import Cluster
from streamaudit.stream.consumer import read_topic
from streamaudit.times import from_micros

MAX_VALUE_BYTES = 16 * 2**20


def decode_events(records: Sequence[ConsumerRecord], reading: Reading) -> Batch:
    usual, oversized = _by_size(records)
    values = pa.array([record.value or b"" for record in usual], pa.binary())
    batch = decode_records(values, lambda row: _place(usual[row]), reading, lines=False)
    others = [_as_file(reject, reading) for reject in batch.rejects]
    return joined([replace(batch, rejects=oversized), *others])


def decode_messages(
    records: Sequence[ConsumerRecord], model: type[M], reading: Reading
) -> Messages[M]:
    usual, oversized = _by_size(records)
    messages: Messages[M] = Messages(rejects=oversized)
    for record in usual:
        for parsed in parse(record.value or b"", _place(record)):
            messages.add(parsed, model, reading)
    return messages


def decode_answers(
    records: Sequence[ConsumerRecord], reading: Reading
) -> tuple[list[tuple[Record, Answer, datetime]], list[Reject]]:
    """Each with its record's time, so that an outage of the daemon makes none expire."""
    answers, now = decode_messages(records, Answer, reading), reading.now.timestamp()
    times = {
        (r.partition, r.offset): from_micros(int(min(r.timestamp / 1000, now) * 1e6))
        for r in records
    }
    return [
        (record, answer, times[record.place.partition, record.place.offset])
        for record, answer in answers.accepted
    ], answers.rejects


def events_between(
    cluster: Cluster, topic: str, since: datetime | None, until: datetime | None, reading: Reading
) -> Iterator[Batch]:
    """By the events' own times. A straggler may stand anywhere later, so all the rest is read."""
    # No valid event is more than a day ahead of the clock that stamped its record.
    for records in read_topic(cluster, topic, since - timedelta(days=1) if since else None):
        batch = decode_events(records, reading)
        events = batch.events.filter(pc.field("time") >= since) if since else batch.events
        yield replace(batch, events=events.filter(pc.field("time") < until) if until else events)


def _as_file(reject: Reject, reading: Reading) -> Batch:
    """A record of several lines that is not JSON may be a table with its header, or JSON Lines."""
    if reject.reason in ("bad_json", "bad_encoding") and b"\n" in reject.record.strip():
        source = Source.of_bytes(reject.record, reject.place)
        with suppress(InputError):
            if not source.compression:
                batch = joined([Batch(), *open_events(source, reading).read(reading)])
                if len(batch.events) or batch.skipped:
                    return batch
    return Batch(rejects=[reject])


def _place(record: ConsumerRecord) -> Place:
    return Place(record.topic, partition=record.partition, offset=record.offset)


def _by_size(records: Sequence[ConsumerRecord]) -> tuple[list[ConsumerRecord], list[Reject]]:
    detail = f"the record has more than {MAX_VALUE_BYTES >> 20} MiB"
    usual = [record for record in records if record.serialized_value_size <= MAX_VALUE_BYTES]
    return usual, [
        Reject(_place(record), "too_large", detail, record.value)
        for record in (records if len(usual) < len(records) else [])
        if record.serialized_value_size > MAX_VALUE_BYTES
    ]
