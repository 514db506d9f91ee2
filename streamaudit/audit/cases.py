"""Gives events their types, and groups them into cases."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pyarrow as pa

from streamaudit.audit.directory import VALIDITY, read_directory
from streamaudit.audit.engine import Engine, numbered, quoted
from streamaudit.audit.rules import Rule, RuleError, compile_rule
from streamaudit.config import Config
from streamaudit.errors import ConfigError, InputError
from streamaudit.formats.batch import EVENT_SCHEMA
from streamaudit.formats.messages import Reading

CASE_SCHEMA = pa.schema(
    {
        "user": pa.string(),
        "patient": pa.string(),
        "type": pa.string(),
        "event_count": pa.int64(),
        "first_time": pa.timestamp("us", "UTC"),
    }
)

# By setting: the table's name in rules, and the event's field that its `id` matches.
_DIRECTORY = {"staff": ("staff", "user"), "patients": ("patient", "patient")}


@dataclass(frozen=True)
class Doubts:
    """How many events the rules could not fully judge."""

    rule_errors: Counter[str] = field(default_factory=Counter)
    unknown_types: int = 0
    unknown_users: int = 0
    unknown_patients: int = 0

    def __add__(self, other: "Doubts") -> "Doubts":
        return Doubts(**{name: count + vars(other)[name] for name, count in vars(self).items()})

    def warnings(self) -> Iterator[str]:
        for name, events in self.rule_errors.items():
            yield f"the rule of type {name} failed on {events:,} events, which did not match it"
        for events, what in (
            (self.unknown_types, "name a type that is not configured, and were typed by the rules"),
            (self.unknown_users, "have a user who is not in the staff table"),
            (self.unknown_patients, "have a patient who is not in the patients table"),
        ):
            if events:
                yield f"{events:,} events {what}"


def count_types(cases: pa.Table) -> Counter[str]:
    return Counter({n["values"]: n["counts"] for n in cases["type"].value_counts().to_pylist()})


class Classifier:
    """The configuration's types, bound to one reading of the directory."""

    def __init__(self, config: Config, reading: Reading, spill: Path | None = None) -> None:
        """Raise ConfigError, naming the key, if a table or a rule is unusable."""
        self._engine = Engine(config.cycle.timezone, spill)
        self._names = config.type_names
        self._columns: dict[str, list[str]] = {
            "event": EVENT_SCHEMA.names,
            "staff": [],
            "patient": [],
        }
        self._source = "events AS event"
        self.settings: list[str] = []
        """The directory's tables that are set."""
        for setting, path in config.directory:
            if path:
                try:
                    self._join(setting, read_directory(path, reading, self._engine))
                except InputError as error:
                    raise ConfigError(f"directory.{setting}: {error}") from None
        self._rules: dict[int, Rule] = {}
        for index, case_type in enumerate(config.types):
            if case_type.when:
                try:
                    self._rules[index] = self._compile(case_type.when)
                except RuleError as error:
                    raise ConfigError(f"{config.type_key(index, 'when')}: {error}") from None
        words = {"time", "user", "patient", "type"}.union(*(r.words for r in self._rules.values()))
        self.schema = pa.schema([column for column in EVENT_SCHEMA if column.name in words])
        """The events' columns that typing needs."""

    def table(self, setting: str) -> pa.Table:
        return self._engine.query(f"FROM {setting}_table")

    def ranks(self, events: pa.Table) -> pa.ChunkedArray:
        """Each event's type, as its place in the configuration."""
        typed = self._typed(keep='" row"')
        return self._engine.query(f'{typed} ORDER BY " row"', events=numbered(events))["rank"]

    def group(self, parts: Iterable[pa.Table]) -> tuple[pa.Table, Doubts]:
        """The cases of one cycle's events. A case has the first type that any of its events has."""
        engine, typed = self._engine, self._typed(keep="user, patient, time")
        engine.execute(
            f"CREATE OR REPLACE TABLE typed AS {typed}", events=self.schema.empty_table()
        )
        for events in parts:
            engine.execute(f"INSERT INTO typed {typed}", events=events)
        cases = engine.query("""
            SELECT "user", patient, min(rank) AS type, count(*) AS event_count, min(time)
            FROM typed GROUP BY "user", patient
        """)
        cases = cases.set_column(2, "type", pa.array(self._names).take(cases["type"]))
        doubts = self._doubts()
        engine.execute("DROP TABLE typed")
        return cases.rename_columns(CASE_SCHEMA.names).cast(CASE_SCHEMA), doubts

    def _join(self, setting: str, table: pa.Table) -> None:
        name, matches = _DIRECTORY[setting]
        self._engine.execute(f"CREATE TABLE {setting}_table AS FROM listed", listed=table)
        self._columns[name] = table.column_names
        self._source += f' LEFT JOIN {setting}_table AS {name} ON {name}.id = event."{matches}"'
        if VALIDITY[0] in table.column_names:
            self._source += f" AND {name}.valid_from <= event.time AND event.time < {name}.valid_to"
        self.settings.append(setting)

    def _compile(self, when: str) -> Rule:
        try:
            rule = compile_rule(when, self._columns, self._engine)
            self._engine.query(
                f"SELECT 1 FROM {self._source} WHERE {rule.sql}", events=EVENT_SCHEMA.empty_table()
            )
        except duckdb.Error as error:
            message = str(error).splitlines()[0].partition("Error: ")[2]
            if "VARCHAR" in message:
                message += " (cells are text: write CAST(patient.age AS INTEGER), for example)"
            raise RuleError(message) from None
        return rule

    def _typed(self, keep: str) -> str:
        """A query for each event's `rank` and what was doubtful, beside the columns in `keep`."""
        named = [f"lower({quoted(name)})" for name in self._names]
        rules = "".join(f', {rule.sql} AS " rule {index}"' for index, rule in self._rules.items())
        branches = " ".join(
            f'WHEN " named" = {name}'
            + f' OR " rule {index}"' * (index in self._rules)
            + f" THEN {index}"
            for index, name in enumerate(named)
        )
        failed = "".join(
            f""", CASE WHEN " rule {index}" IS NULL THEN '{index} ' END""" for index in self._rules
        )
        unknown = {
            matches: f"{name}.id IS NULL" if setting in self.settings else "false"
            for setting, (name, matches) in _DIRECTORY.items()
        }
        kept = ", ".join(f"event.{column}" for column in keep.split(", "))
        return f"""
            SELECT {keep}, CASE {branches} ELSE {len(named) - 1} END::UTINYINT AS rank,
                concat(''{failed}) AS failed,
                " named" NOT IN ({", ".join(named)}) AS unknown_types,
                " no user" AS unknown_users, " no patient" AS unknown_patients
            FROM (
                SELECT {kept}, lower(event.type) AS " named" {rules},
                    {unknown["user"]} AS " no user", {unknown["patient"]} AS " no patient"
                FROM {self._source}
            )
        """

    def _doubts(self) -> Doubts:
        rows = self._engine.query("""
            SELECT failed, unknown_types, unknown_users, unknown_patients, count(*) AS events
            FROM typed GROUP BY ALL
        """).to_pylist()
        rule_errors: Counter[str] = Counter()
        for row in rows:
            rule_errors.update({self._names[int(i)]: row["events"] for i in row["failed"].split()})
        unknown = {
            name: sum(row["events"] for row in rows if row[name])
            for name in ("unknown_types", "unknown_users", "unknown_patients")
        }
        return Doubts(rule_errors, **unknown)
