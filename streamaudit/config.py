"""The settings, and the loader that names each mistake by its key."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from streamaudit.errors import ConfigError
from streamaudit.times import DateOrder

DAY = timedelta(days=1)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = r"^(\d{1,8})([smhdw])$"


def _duration(value: object) -> timedelta:
    match = re.match(_DURATION, value.strip().lower()) if isinstance(value, str) else None
    if not match:
        raise ValueError('should be a duration in quotes, such as "10s", "15m", "2h", "1d" or "1w"')
    seconds = int(match[1]) * _UNIT_SECONDS[match[2]]
    if seconds > 366 * DAY.total_seconds():
        raise ValueError("should be at most a year")
    return timedelta(seconds=seconds)


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65_535:
        raise ValueError('should be a host and a port, such as "127.0.0.1:9092"')
    return host.strip("[]"), int(port)


def _address(address: str) -> str:
    split_address(address)
    return address


def _minimum(value: object) -> object:
    if value == "all" or (type(value) is int and 0 <= value <= 10**9):
        return value
    raise ValueError('should be a count or "all"')


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path)


def _suggestion(word: str, known: list[str]) -> str:
    nearest = difflib.get_close_matches(word, known, n=1, cutoff=0.5)
    return f"; did you mean {nearest[0]}?" if nearest else ""


Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(lambda duration: f"{duration.total_seconds():.0f}s"),
    WithJsonSchema({"type": "string", "pattern": _DURATION}),
]
Money = Annotated[float, Field(ge=0, le=1e15, strict=True, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, le=10**9, strict=True)]
Address = Annotated[str, AfterValidator(_address)]
Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
TablePath = Annotated[Path, AfterValidator(_beside_config)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class CycleSettings(Section):
    length: Duration = DAY
    """The length of an audit cycle. Days and weeks follow the local calendar."""
    timezone: str = "UTC"
    """The calendar's zone, and that of any time that has none."""
    grace: Duration | None = None
    """How long after its end a cycle waits for stragglers."""

    @field_validator("length")
    @classmethod
    def _fits_calendar(cls, length: timedelta) -> timedelta:
        if not length or (length > DAY and length % DAY):
            raise ValueError("should be at least a second, and whole days if longer than one")
        return length

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            hint = _suggestion(name, sorted(available_timezones()))
            raise ValueError(f'is not an IANA zone such as "America/Chicago"{hint}') from None
        return name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def wait(self) -> timedelta:
        """The grace, which by default is a twelfth of the cycle and at most two hours."""
        return min(self.length, DAY) / 12 if self.grace is None else self.grace


class AuditSettings(Section):
    mechanism: Literal["rma", "uniform"] = "rma"
    """What decides the quotas."""
    budget: Money
    """What one cycle's inspections may cost."""
    external_detection: float = Field(0.25, ge=0, le=1, strict=True)
    """The chance that a missed violation comes to light outside."""
    horizon: Annotated[Count, Field(ge=1)] | None = None
    """rma: the number of cycles, if known."""
    learning_horizon: Annotated[Count, Field(ge=1, le=10_000)] = 400
    """Verdicts on cycles older than this many planned cycles no longer change plans."""


class DirectorySettings(Section):
    staff: TablePath | None = None
    """A table of users, with an `id` column."""
    patients: TablePath | None = None
    """A table of patients, with an `id` column."""


class InputSettings(Section):
    date_order: DateOrder | None = None
    """How to read a date such as 03/04/2026. By default each table's own dates decide."""


class CaseType(Section):
    name: str = Field(min_length=1, max_length=100)
    when: str | None = None
    """An SQL condition over `event`, `staff` and `patient`."""
    cost: Annotated[Money, Field(ge=1e-6)]
    """The cost of one inspection."""
    loss_internal: Money
    """The loss per violation found by the audit."""
    loss_external: Money
    """The loss per violation found outside."""
    minimum: Annotated[Count | Literal["all"], BeforeValidator(_minimum)] = 1
    """The fewest inspections in a cycle."""
    levels: Annotated[tuple[Count, ...], Field(min_length=1)] | None = None
    """rma: this type's quotas in the expert grid."""


class KafkaSettings(Section):
    bootstrap_servers: tuple[Address, ...] = Field(("127.0.0.1:9092",), min_length=1)
    topic_prefix: Topic = "streamaudit"
    """Topics are `<prefix>.events`, `<prefix>.inspections` and `<prefix>.verdicts`."""
    events_topic: Topic | None = None
    inspections_topic: Topic | None = None
    verdicts_topic: Topic | None = None
    group_id: Topic | None = None
    """The consumer group under which lag monitors see progress. By default, the prefix."""

    def topic(self, kind: str) -> str:
        return getattr(self, f"{kind}_topic") or f"{self.topic_prefix}.{kind}"

    @property
    def topics(self) -> list[str]:
        settings = [name for name in KafkaSettings.model_fields if name.endswith("_topic")]
        return [self.topic(name.removesuffix("_topic")) for name in settings]

    @model_validator(mode="after")
    def _distinct_topics(self) -> Self:
        if len(set(self.topics)) < len(self.topics):
            raise ValueError("each kind of message needs a topic of its own")
        return self


class HttpSettings(Section):
    listen: Address = "127.0.0.1:9464"
    """Where the daemon serves `/metrics`, `/-/healthy` and `/-/ready`."""


class Config(Section):
    """streamaudit's settings."""

    cycle: CycleSettings = CycleSettings()
    audit: AuditSettings
    directory: DirectorySettings = DirectorySettings()
    input: InputSettings = InputSettings()
    types: tuple[CaseType, ...] = Field(min_length=1, max_length=200)
    kafka: KafkaSettings = KafkaSettings()
    http: HttpSettings = HttpSettings()

    @property
    def type_names(self) -> list[str]:
        return [case_type.name for case_type in self.types]

    def type_key(self, index: int, setting: str) -> str:
        return _key(("types", index, setting), self.types[index].name)

    @model_validator(mode="after")
    def _ordered_types(self) -> Self:
        names = [name.lower() for name in self.type_names]
        for index, case_type in enumerate(self.types):
            if names[index] in names[:index]:
                raise ValueError(f"{self.type_key(index, 'name')}: an earlier type has this name")
            if index and case_type.minimum == "all" and self.types[index - 1].minimum != "all":
                raise ValueError(
                    f'{self.type_key(index, "minimum")}: types with minimum = "all" must come '
                    "first, or an earlier type would take cases from them"
                )
        if self.types[-1].when:
            raise ValueError(
                f"{self.type_key(len(names) - 1, 'when')}: the last type takes everything else, "
                "so it has no condition; add a type after it"
            )
        return self


def load_config(path: str | os.PathLike[str]) -> Config:
    """Read a TOML configuration. Raise ConfigError, naming each wrong key, if it is unusable."""
    path = Path(path)
    try:
        data = path.read_bytes()
        utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
        settings = tomllib.loads(data.decode("utf-16" if utf16 else "utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}; `streamaudit init` writes one") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    try:
        return Config.model_validate(settings, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problems = _problems(error.errors(), settings)
        raise ConfigError("\n".join(f"{path}: {problem}" for problem in problems)) from None


def _problems(errors: list[ErrorDetails], settings: dict[str, Any]) -> Iterator[str]:
    for error in errors:
        location = error["loc"]
        if error["type"] == "too_short" and error["input"]:
            continue  # pydantic also counts a list's wrong items as missing ones
        if error["type"] == "extra_forbidden":
            message = "unknown key" + _known_keys_hint(location)
        elif error["type"] == "missing":
            message = "is required"
        elif error["type"] == "tuple_type":
            message = "should be a list" + (", with [[types]]" if location == ("types",) else "")
        elif error["type"] == "model_type":
            message = "should be a table"
        else:
            message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        name = None
        if len(location) > 2 and location[0] == "types":
            name = settings["types"][location[1]].get("name")
        yield f"{_key(location, name)}: {message}" if location else message


def _key(location: tuple[int | str, ...], type_name: object) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    return key.lstrip(".") + (f" ({type_name})" if type_name else "")


def _known_keys_hint(location: tuple[int | str, ...]) -> str:
    section: Any = Config
    for part in location[:-1]:
        if isinstance(part, str):
            section = section.model_fields[part].annotation
            section = next(iter(get_args(section)), section)
    known = list(section.model_fields)
    return _suggestion(str(location[-1]).lower(), known) or f"; known here: {', '.join(known)}"
