"""The settings."""

import os
import re
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from streamaudit.errors import ConfigError
from streamaudit.randomized_response import RandomizedResponse
from streamaudit.times import DateOrder
from streamaudit.toml_file import Section, key_name, load_settings, suggestion

DAY = timedelta(days=1)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 366 * 86_400}
_PLACEHOLDERS = (
    "0", "-1", "-", "--", "?", "n/a", "#n/a", "nil", "none", "null", "unknown", "undefined",
    "<none>", "<null>", "<unknown>", "(none)", "(null)", "(unknown)",
)  # fmt: skip
_DURATION = r"^(\d{1,10})([smhdwy])$"


def _duration(value: object) -> timedelta:
    match = re.match(_DURATION, value.strip().lower()) if isinstance(value, str) else None
    if not match:
        raise ValueError('should be a duration in quotes, such as "10s", "15m", "2h", "1d" or "1w"')
    seconds = int(match[1]) * _UNIT_SECONDS[match[2]]
    if seconds > 100 * _UNIT_SECONDS["y"]:
        raise ValueError("should be at most 100 years")
    return timedelta(seconds=seconds)


def _within_a_year(duration: timedelta) -> timedelta:
    if duration > 366 * DAY:
        raise ValueError("should be at most a year")
    return duration


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65_535:
        raise ValueError('should be a host and a port, such as "127.0.0.1:9092"')
    return host.strip("[]"), int(port)


def _address(address: str) -> str:
    split_address(address)
    return address


def _date(value: object) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("should be a date, such as 2026-12-25") from None


def _minimum(value: object) -> object:
    if value == "all" or (type(value) is int and 0 <= value <= 10**9):
        return value
    raise ValueError('should be a count or "all"')


def _epsilon(epsilon: float) -> float:
    RandomizedResponse(epsilon)
    if epsilon < 0.01:
        raise ValueError("should be at least 0.01, or answers tell nothing")
    return epsilon


def _encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise ValueError('is not an encoding such as "cp1250" or "shift_jis"') from None
    return name


def _table_name(name: str) -> str:
    if not re.fullmatch("[a-z][a-z0-9_]*", name) or name in ("event", "staff", "patient"):
        raise ValueError("should be a name in lower case, and not event, staff or patient")
    return name


def _database_url(url: str) -> str:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("postgresql", "postgres")
        or parts.password
        or "password=" in parts.query
    ):
        raise ValueError('should be like "postgresql://user@host/database", with no password in it')
    return url


def _archive_place(place: str, info: ValidationInfo) -> str:
    if "://" in place and not re.match(r"s3://[\w.-]+(/|$)", place):
        raise ValueError('should be a folder, or like "s3://bucket/prefix"')
    return place if "://" in place else str(_beside_config(Path(place), info))


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path)


Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(lambda duration: f"{duration.total_seconds():.0f}s"),
    WithJsonSchema({"type": "string", "pattern": _DURATION}),
]
Money = Annotated[float, Field(ge=0, le=1e15, strict=True, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
MechanismName = Literal["adaptive", "rma", "uniform", "fixed"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Date = Annotated[date, BeforeValidator(_date)]
Count = Annotated[int, Field(ge=0, le=10**9, strict=True)]
Address = Annotated[str, AfterValidator(_address)]
Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
TableName = Annotated[str, AfterValidator(_table_name)]
SettingPath = Annotated[Path, AfterValidator(_beside_config)]


class CycleSettings(Section):
    length: Annotated[Duration, AfterValidator(_within_a_year)] = DAY
    """The length of an audit cycle. Days and weeks follow the local calendar."""
    timezone: str = "UTC"
    """The calendar's zone, and that of any time that has none."""
    grace: Annotated[Duration, AfterValidator(_within_a_year)] | None = None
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
            hint = suggestion(name, sorted(available_timezones()))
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
    mechanism: MechanismName = "adaptive"
    """What decides the quotas."""
    budget: Money
    """What one cycle's inspections may cost."""
    budget_by_weekday: dict[Weekday, Money] = Field(default_factory=dict)
    """Replaces `budget` for cycles that start on these weekdays."""
    budget_by_date: dict[Date, Money] = Field(default_factory=dict)
    """Replaces both for cycles that start on these dates."""
    external_detection: Share = 0.25
    """The chance that a missed violation comes to light outside."""
    horizon: Annotated[Count, Field(ge=1)] | None = None
    """rma: the number of cycles, if known."""
    exclude: str | None = None
    """An SQL condition. An event that meets it is stored, but belongs to no case."""
    learning_horizon: Annotated[Count, Field(ge=1, le=10_000)] = 400
    """Verdicts on cycles older than this many planned cycles no longer change plans."""

    def budget_on(self, day: date) -> float:
        weekday = get_args(Weekday)[day.weekday()]
        return self.budget_by_date.get(day, self.budget_by_weekday.get(weekday, self.budget))


class DirectorySettings(Section):
    staff: SettingPath | None = None
    """A table of users, with an `id` column."""
    patients: SettingPath | None = None
    """A table of patients, with an `id` column."""
    crosswalk: SettingPath | None = None
    """A table of `kind`, `alias` and `id`, for people who have several ids."""
    tables: dict[TableName, SettingPath] = Field(default_factory=dict)
    """Further tables, such as care teams, which rules search with EXISTS."""

    def paths(self) -> dict[str, Path]:
        """By the setting's key."""
        own = {name: path for name, path in self if isinstance(path, Path)}
        return own | {f"tables.{name}": path for name, path in self.tables.items()}


class Columns(Section):
    """For each field, the heading of its column."""

    time: str | None = None
    date: str | None = None
    """If `time` holds only the time of day."""
    user: str | None = None
    patient: str | None = None
    id: str | None = None
    type: str | None = None
    action: str | None = None
    break_glass: str | None = None
    denied: str | None = None
    service_account: str | None = None


class InputSettings(Section):
    date_order: DateOrder | None = None
    """How to read a date such as 03/04/2026. By default each table's own dates decide."""
    format: Literal["jsonl", "fhir", "atna", "csv", "epic", "openemr"] | None = None
    """By default it is told from the content."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """For text with no byte-order mark that is neither UTF-8 nor Windows-1252."""
    columns: Columns = Columns()
    ignore_columns: tuple[str, ...] = ()
    """Columns that must not be stored."""


class IdentitySettings(Section):
    placeholders: tuple[str, ...] = _PLACEHOLDERS
    """What sources write where they have no id."""
    home_issuers: tuple[str, ...] = ()
    """Issuers, or resource types such as `Patient`, whose numbers are your plain ids."""
    other_servers: tuple[str, ...] = ()
    """Base URLs of FHIR servers whose ids are not your own server's."""
    service_accounts: tuple[str, ...] = ()
    """Users that are programs. `*` stands for any text."""


class Reputation(Section):
    """The paper's model: a violation that is found costs `loss * decay ** age` in each cycle."""

    loss: Money
    """In the cycle in which it is found."""
    decay: Share
    cycles: Annotated[Count, Field(ge=1, le=100_000)]
    """After so many it is forgotten."""


class CaseType(Section):
    name: str = Field(min_length=1, max_length=100)
    when: str | None = None
    """An SQL condition over `event`, `staff` and `patient`."""
    cost: Annotated[Money, Field(ge=1e-6)]
    """The cost of one inspection."""
    loss_internal: Money | None = None
    """The loss per violation found by the audit."""
    loss_external: Money | None = None
    """The loss per violation found outside."""
    reputation: Reputation | None = None
    """Gives both losses instead. That of a violation found outside is twice the other."""
    minimum: Annotated[Count | Literal["all"], BeforeValidator(_minimum)] = 1
    """The fewest inspections in a cycle."""
    levels: Annotated[tuple[Count, ...], Field(min_length=1)] | None = None
    """This type's quotas in the grid of experts."""
    fixed_quota: Count | None = None
    """Present practice: this many inspections in each cycle."""
    fixed_share: Share | None = None
    """Present practice: this share of each cycle's budget."""

    @property
    def losses(self) -> tuple[float, float]:
        """Per violation found by the audit, and per violation found outside."""
        if model := self.reputation:
            internal = model.loss * sum(model.decay**age for age in range(model.cycles))
            return internal, 2 * internal
        return self.loss_internal or 0.0, self.loss_external or 0.0

    @model_validator(mode="after")
    def _one_way_each(self) -> Self:
        for name in ("loss_internal", "loss_external"):
            if getattr(self, name) is None and not self.reputation:
                raise ValueError(f"{name} is required")
            if getattr(self, name) is not None and self.reputation:
                raise ValueError(f"give {name} or reputation, not both")
        if self.fixed_quota is not None and self.fixed_share is not None:
            raise ValueError("give fixed_quota or fixed_share, not both")
        return self


class Truthful(Section):
    """The chance that a person answers truthfully, before the coin."""

    violation: Share = 1
    """When the case is a violation."""
    clean: Share = 1
    """When it is not."""

    @model_validator(mode="after")
    def _informative(self) -> Self:
        if self.violation + self.clean < 1.01:
            raise ValueError("violation and clean should add up to over 1, or answers tell nothing")
        return self


class Channel(Section):
    name: str = Field(min_length=1, max_length=100)
    audience: Literal["user", "patient"]
    """Whom to ask about a case."""
    text: str = Field(min_length=1, max_length=2000)
    """A question that takes yes or no."""
    suspicious_answer: Literal["yes", "no"] = "yes"
    """The answer that points to a violation."""
    questions: Annotated[Count, Field(le=100_000)]
    """In each cycle."""
    epsilon: Annotated[float, Field(strict=True), AfterValidator(_epsilon)]
    """One for all types, since a person could otherwise tell their case's type from it."""
    truthful: Truthful = Truthful()
    truthful_by_type: dict[str, Truthful] = Field(default_factory=dict)
    algorithm: Literal["ts-cf", "kl-ucb-cf", "ucb-cf"] = "ts-cf"
    spread: Share = 0.5
    """The share of the questions that goes evenly to all types."""
    expires: Annotated[Duration, AfterValidator(_within_a_year)] = 7 * DAY
    """How long after it is drawn a question can be answered."""


class PrivacySettings(Section):
    epsilon_budget: Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)] = 8
    """The most ε that all channels may spend on one person within any `period`."""
    period: Duration = 30 * DAY
    minimum_answers: Annotated[Count, Field(ge=1)] = 50
    """A rate that rests on fewer is not shown."""
    answer_url: Annotated[str, Field(pattern=r"^https?://[^\s#]+$")] | None = None
    """Where people reach the daemon's `/answer` page."""


class Hold(Section):
    """A legal hold. It keeps each cycle that meets all of the conditions that it gives."""

    name: str
    since: Date | None = None
    until: Date | None = None
    """That day included."""
    user: str | None = None
    patient: str | None = None


class RetentionSettings(Section):
    events: Duration | None = None
    """How long events, cases and rejects are kept. By default, for ever."""
    holds: tuple[Hold, ...] = ()


class TlsSettings(Section):
    ca_file: SettingPath | None = None
    """The authorities to trust, in PEM. By default, the system's."""
    cert_file: SettingPath | None = None
    """This client's certificate, for mutual TLS."""
    key_file: SettingPath | None = None
    """Its private key, unless `cert_file` holds that too."""
    key_password_file: SettingPath | None = None
    """The key's password, if it has one. Or set STREAMAUDIT_KAFKA_KEY_PASSWORD."""


class SaslSettings(Section):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]
    username: str
    password_file: SettingPath | None = None
    """Or set STREAMAUDIT_KAFKA_PASSWORD."""


class KafkaSettings(Section):
    bootstrap_servers: tuple[Address, ...] = Field(("127.0.0.1:9092",), min_length=1)
    topic_prefix: Topic = "streamaudit"
    """Topics are `<prefix>.events` and so on, unless they are named apart."""
    events_topic: Topic | None = None
    inspections_topic: Topic | None = None
    verdicts_topic: Topic | None = None
    outside_reports_topic: Topic | None = None
    heads_topic: Topic | None = None
    questions_topic: Topic | None = None
    answers_topic: Topic | None = None
    tls: TlsSettings | None = None
    """Present, even if empty, to use TLS."""
    sasl: SaslSettings | None = None
    group_id: Topic | None = None
    """The consumer group. By default, the prefix."""

    @property
    def group(self) -> str:
        return self.group_id or self.topic_prefix

    def topic(self, kind: str) -> str:
        return getattr(self, f"{kind}_topic") or f"{self.topic_prefix}.{kind.replace('_', '-')}"

    @model_validator(mode="after")
    def _distinct_topics(self) -> Self:
        settings = [name for name in KafkaSettings.model_fields if name.endswith("_topic")]
        if len({self.topic(name.removesuffix("_topic")) for name in settings}) < len(settings):
            raise ValueError("each kind of message needs a topic of its own")
        return self


class SharedSettings(Section):
    """A state that several processes use at once."""

    ledger: Annotated[str, AfterValidator(_database_url)]
    """Such as `postgresql://streamaudit@db.example/audit?sslmode=verify-full`."""
    ledger_password_file: SettingPath | None = None
    """Or set STREAMAUDIT_LEDGER_PASSWORD."""
    archive: Annotated[str, AfterValidator(_archive_place)]
    """A folder that all of them mount, or `s3://bucket/prefix`."""
    s3_endpoint: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    """For a store other than Amazon's."""
    s3_region: str = "us-east-1"


class HttpSettings(Section):
    listen: Address = "127.0.0.1:9464"
    """Where the daemon serves `/metrics`, `/-/healthy` and `/-/ready`."""
    answers_listen: Address | None = None
    """Where it serves the answer page. By default, with the metrics."""
    console_listen: Address | None = None
    """Where it serves the console. By default, with the metrics."""


class OidcSettings(Section):
    issuer: Annotated[str, Field(pattern=r"^(https://|http://(127\.0\.0\.1|localhost)[:/])\S+$")]
    client_id: str
    client_secret_file: SettingPath | None = None
    """Or set STREAMAUDIT_OIDC_SECRET."""
    subject_claim: str = "sub"
    """The claim that must equal an account's `--oidc-subject`."""


class ConsoleSettings(Section):
    url: Annotated[str, Field(pattern=r"^https?://[^\s/]+/?$")] | None = None
    """Where browsers reach the console, if that is through a proxy."""
    session: Duration = timedelta(hours=8)
    """The longest that a log-in lasts."""
    idle: Duration = timedelta(minutes=30)
    """It also ends after so long without use."""
    notification_days: Annotated[Count, Field(le=3660)] = 60
    """From a violation's discovery to the deadline for notification."""
    oidc: OidcSettings | None = None


class Config(Section):
    """streamaudit's settings."""

    cycle: CycleSettings = CycleSettings()
    audit: AuditSettings
    directory: DirectorySettings = DirectorySettings()
    input: InputSettings = InputSettings()
    identity: IdentitySettings = IdentitySettings()
    types: tuple[CaseType, ...] = Field(min_length=1, max_length=200)
    channels: tuple[Channel, ...] = Field((), max_length=20)
    privacy: PrivacySettings = PrivacySettings()
    retention: RetentionSettings = RetentionSettings()
    console: ConsoleSettings = ConsoleSettings()
    shared: SharedSettings | None = None
    kafka: KafkaSettings = KafkaSettings()
    http: HttpSettings = HttpSettings()

    @property
    def type_names(self) -> list[str]:
        return [case_type.name for case_type in self.types]

    @property
    def has_practice(self) -> bool:
        return any(t.fixed_quota is not None or t.fixed_share is not None for t in self.types)

    @property
    def kinds_read(self) -> list[str]:
        """The kinds of message that the daemon reads from Kafka."""
        return ["events", "verdicts", "outside_reports", *["answers"] * bool(self.channels)]

    @property
    def kinds_written(self) -> list[str]:
        return ["inspections", "heads", *["questions"] * bool(self.channels)]

    def type_key(self, index: int, setting: str) -> str:
        return key_name(("types", index, setting), self.types[index].name)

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

    @model_validator(mode="after")
    def _possible_channels(self) -> Self:
        for index, channel in enumerate(self.channels):
            key = f"channels[{index}]"
            if channel.name in [earlier.name for earlier in self.channels[:index]]:
                raise ValueError(f"{key}.name: an earlier channel has this name")
            if channel.epsilon > self.privacy.epsilon_budget:
                raise ValueError(f"{key}.epsilon: over privacy.epsilon_budget, so nobody is asked")
            for name in channel.truthful_by_type.keys() - self.type_names:
                hint = suggestion(name, self.type_names)
                raise ValueError(f"{key}.truthful_by_type.{name}: no type has this name{hint}")
        return self

    @model_validator(mode="after")
    def _cycles_outlast_their_close(self) -> Self:
        kept = self.retention.events
        if kept is not None and kept < self.cycle.length + self.cycle.wait:
            raise ValueError("retention.events: should be at least a cycle's length plus its grace")
        return self

    @model_validator(mode="after")
    def _possible_practice(self) -> Self:
        if self.audit.mechanism == "fixed" and not self.has_practice:
            raise ValueError(
                'audit.mechanism: "fixed" needs a type with fixed_quota or fixed_share'
            )
        if (total := sum(t.fixed_share or 0 for t in self.types)) > 1 + 1e-9:
            raise ValueError(f"types.fixed_share: the shares add up to {total:g}, which is over 1")
        return self


def load_config(path: str | os.PathLike[str]) -> Config:
    """Read a TOML configuration. Raise ConfigError, naming each wrong key, if it is unusable."""
    if not Path(path).exists():
        raise ConfigError(f"{path}: no such file; `streamaudit init` writes one")
    return load_settings(Path(path), Config)
