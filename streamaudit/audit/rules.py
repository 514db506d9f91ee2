"""Checks a `when` rule, and makes of it SQL that is safe to run on every event."""

import difflib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from streamaudit.audit.engine import Engine
from streamaudit.model import field_name

Node = dict[str, Any]

# A close must give the same result whenever it is computed.
_UNSTABLE = {
    "age", "ago", "current_date", "current_localtime", "current_localtimestamp", "current_setting",
    "current_time", "current_timestamp", "gen_random_uuid", "get_current_time",
    "get_current_timestamp", "localtime", "localtimestamp", "now", "random", "today",
    "transaction_timestamp", "txid_current", "uuid", "uuidv4", "uuidv7",
}  # fmt: skip
_FORBIDDEN = {
    "SUBQUERY": "a subquery",
    "WINDOW": "a window",
    "STAR": "*",
    "PARAMETER": "a parameter",
}
_OPERANDS = {"COMPARISON": ("left", "right"), "BETWEEN": ("input", "lower", "upper")}
_CASTS = {"INTEGER": "DOUBLE", "NUMERIC": "DOUBLE", "BOOLEAN": "BOOLEAN"}


class RuleError(Exception):
    """The message says what is wrong with the rule."""


@dataclass(frozen=True)
class Rule:
    sql: str
    """True or false, and NULL where the rule fails on an event."""
    words: frozenset[str]
    """Every name that the rule uses, so that other columns need not be read."""


def compile_rule(when: str, columns: Mapping[str, Sequence[str]], engine: Engine) -> Rule:
    """`columns` lists those of `event`, `staff` and `patient`; a table that is absent has none."""
    compiler = _Compiler(columns, engine)
    condition = compiler.to_sql(compiler.rewrite(compiler.parse(when)))
    return Rule(f"try(coalesce(CAST(({condition}) AS BOOLEAN), false))", frozenset(compiler.words))


class _Compiler:
    """Works on DuckDB's own syntax tree, so that it sees a rule exactly as the engine will."""

    def __init__(self, columns: Mapping[str, Sequence[str]], engine: Engine) -> None:
        self._columns = columns
        self._engine = engine
        self.words: set[str] = set()

    def parse(self, expression: str) -> Node:
        tree = self._tree(expression)
        if tree["error"]:
            raise RuleError(f"not valid SQL: {tree['error_message']}")
        select = tree["statements"][0]["node"]
        plain = self._tree("1")["statements"][0]["node"]
        extras = [key for key in plain if key != "select_list" and select.get(key) != plain[key]]
        if extras or len(tree["statements"]) > 1 or len(select["select_list"]) > 1:
            raise RuleError("should be one condition, as after WHERE")
        return dict(select["select_list"][0], alias="")

    def to_sql(self, node: Node) -> str:
        tree = self._tree("1")
        tree["statements"][0]["node"]["select_list"] = [node]
        return self._call("json_deserialize_sql", json.dumps(tree)).removeprefix("SELECT ")

    def rewrite(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.rewrite(item) for item in node]
        if not isinstance(node, dict):
            return node
        self._check(node)
        node = self._cast_cells(node)
        node = {key: self.rewrite(value) for key, value in node.items()}
        return self._either_spelling(node) if node.get("type") == "ARRAY_EXTRACT" else node

    def _check(self, node: Node) -> None:
        if node.get("class") in _FORBIDDEN:
            raise RuleError(f"cannot use {_FORBIDDEN[node['class']]}")
        names = [name.lower() for name in node.get("column_names", [])]
        self.words.update(names)
        called = node.get("function_name", names[0] if len(names) == 1 else "").lower()
        if called in _UNSTABLE and not (called == "age" and len(node.get("arguments", [])) != 1):
            raise RuleError(f"cannot use {called}: a rule has no clock and no chance")
        if len(names) > 1 and names[0] in self._columns:
            table, column = names[:2]
            known = self._columns[table]
            if not known:
                setting = "staff" if table == "staff" else "patients"
                raise RuleError(f"uses {table}.{column}, but directory.{setting} is not set")
            if column not in known:
                raise RuleError(f"{table} has no column {column}; {_hint(table, column, known)}")

    def _cast_cells(self, node: Node) -> Node:
        """Cells are text. Beside a number or a truth value, as in `patient.age < 18`, cast them."""
        keys = _OPERANDS.get(node.get("class", ""), ())
        is_coalesce = node.get("type") == "OPERATOR_COALESCE"
        operands = node["children"] if is_coalesce else [node[key] for key in keys]
        kinds = {_CASTS.get(operand.get("literal", {}).get("kind")) for operand in operands}
        if len(kinds := kinds - {None}) != 1:
            return node
        cast = self.parse(f"CAST(1 AS {kinds.pop()})")
        operands = [
            cast | {"child": operand}
            if operand["type"] in ("COLUMN_REF", "ARRAY_EXTRACT")
            else operand
            for operand in operands
        ]
        return node | (
            {"children": operands} if is_coalesce else dict(zip(keys, operands, strict=True))
        )

    def _either_spelling(self, lookup: Node) -> Node:
        """A CSV column `Ward` is the attribute `ward`, which `attributes['Ward']` should find."""
        source, key = lookup["children"]
        literal = key.get("literal", {})
        if literal.get("kind") != "STRING" or field_name(literal["text"]) == literal["text"]:
            return lookup
        respelled = key | {"literal": literal | {"text": field_name(literal["text"])}}
        other = lookup | {"children": [source, respelled]}
        return self.parse("coalesce(1, 1)") | {"children": [lookup, other]}

    def _tree(self, expression: str) -> Node:
        tree: Node = json.loads(self._call("json_serialize_sql", f"SELECT {expression}"))
        return tree

    def _call(self, function: str, text: str) -> str:
        return str(self._engine.query(f"SELECT {function}(?::VARCHAR)", text)[0][0].as_py())


def _hint(table: str, column: str, known: Sequence[str]) -> str:
    if nearest := difflib.get_close_matches(column, known, n=1):
        return f"did you mean {nearest[0]}?"
    if table == "event":
        return f"a file's other columns are read as event.attributes['{column}']"
    return f"it has {', '.join(known)}"
