"""Turns one parsed record into a message, or says why it cannot be one."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from streamaudit.config import Config
from streamaudit.errors import RecordError
from streamaudit.formats import fhir
from streamaudit.formats.batch import Record, Reject
from streamaudit.model import PADDING, Event, Message, field_name
from streamaudit.times import DateOrder, parse_time

# Sources write the epoch, or a year such as 1900, where they have no time.
EARLIEST_EVENT = datetime(1971, 1, 1, tzinfo=UTC)

M = TypeVar("M", bound=Message)


@dataclass(frozen=True)
class Reading:
    """What a reader must be told, because the input does not say."""

    now: datetime
    zone: tzinfo = UTC
    date_order: DateOrder | None = None
    kept_since: datetime = EARLIEST_EVENT
    """Retention rejects older events, since it could no longer tell if they are duplicates."""

    @classmethod
    def of(cls, config: Config, now: datetime) -> "Reading":
        return cls(now, config.cycle.zone, config.input.date_order)

    @property
    def latest_event(self) -> datetime:
        return self.now + timedelta(days=1)

    def time(self, text: str) -> datetime:
        return parse_time(text, self.zone, self.date_order)


def decode_events(value: object, reading: Reading) -> list[Event]:
    """The record's events: one for each patient, and so none for a login."""
    if isinstance(value, dict) and "resourceType" in value:
        accesses = fhir.accesses(value)
    else:
        accesses = [_fields(value)]
    return [event for access in accesses if (event := _event(access, reading))]


@dataclass(frozen=True)
class Messages(Generic[M]):
    """Messages that come few at a time, such as verdicts, each beside its record."""

    accepted: list[tuple[Record, M]] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)

    def add(self, record: Record | Reject, model: type[M], reading: Reading) -> None:
        if isinstance(record, Reject):
            self.rejects.append(record)
            return
        try:
            self.accepted.append((record, _validate(model, _fields(record.value), reading)))
        except RecordError as error:
            self.rejects.append(record.reject(error))


def _fields(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise RecordError("not_an_object", "a record is a JSON object")
    fields = {field_name(key): item for key, item in value.items()}
    if len(fields) < len(value):
        raise RecordError("repeated_key", "two keys differ only in case or spacing")
    return fields


def _blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip(PADDING))


def _event(fields: dict[str, Any], reading: Reading) -> Event | None:
    if "patient" not in fields:
        # Skipping would let a misspelled key hide a whole feed.
        raise RecordError("no_patient", "there is no `patient` key; give null for none")
    if _blank(fields["patient"]):
        if not _blank(fields.get("time")):
            try:
                reading.time(str(fields["time"]))
            except ValueError as error:
                raise RecordError("bad_time", f"time: {error}") from None
        return None
    event = _validate(Event, fields, reading)
    if event.time > reading.latest_event:
        raise RecordError("future_time", "time: more than a day ahead of the clock")
    if event.time < EARLIEST_EVENT:
        raise RecordError("bad_time", f"time: before {EARLIEST_EVENT.year}")
    if event.time < reading.kept_since:
        raise RecordError("expired", "time: older than retention.events allows")
    return event


def _validate(model: type[M], fields: dict[str, Any], reading: Reading) -> M:
    try:
        return model.model_validate(fields, context=vars(reading))
    except ValidationError as error:
        problems = {str(problem["loc"][0]): problem["msg"] for problem in error.errors()}
    if missing := [name for name in problems if _blank(fields.get(name))]:
        name = "user" if "user" in missing else missing[0]
        raise RecordError(f"no_{name}", f"the record has no {name}")
    name, message = next(iter(problems.items()))
    message = message.removeprefix("Value error, ").removeprefix("Input ")
    raise RecordError(f"bad_{name}", f"{name}: {message}")
