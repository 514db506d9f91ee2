"""One person at work: the cases that they may see, and the record of what they have looked at."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import pyarrow as pa

from streamaudit.audit.casebook import Casebook
from streamaudit.audit.classify.crosswalk import KINDS
from streamaudit.errors import RefusedError
from streamaudit.formats.identity import Identity, same_person
from streamaudit.review.accounts import Account
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger
from streamaudit.store.state import State


@dataclass(frozen=True)
class Reviewer:
    account: Account
    book: Casebook
    identity: Identity

    @property
    def name(self) -> str:
        return self.account.name

    def ids(self, ledger: Ledger, kind: str, typed: str) -> list[str]:
        """All the ids of the person whose id was typed, with the main one first."""
        if not (person := self.identity.of(typed)):
            raise RefusedError(400, f"Give the {kind}'s id.")
        return self.book.crosswalk(ledger).all_ids(kind, person)

    def is_party(self, case: Any) -> bool:
        """As its user or its patient. In doubt, as with another issuer's equal number, yes."""
        return any(same_person(own, getattr(case, kind)) for kind, own in self._own_ids)

    def look(self, what: str, *about: Mapping[str, object]) -> None:
        """Journal a look at patient data, before it is shown: a row for each thing it is about."""
        look = {"time": self.book.clock(), "viewer": self.name, "what": what}
        with self.book.state.write() as ledger:
            ledger.add(tables.looks, [{**each, **look} for each in about or [{}]])

    @cached_property
    def _own_ids(self) -> set[tuple[str, str]]:
        account = self.account
        with self.book.state.read() as ledger:
            users = {self.identity.of(account.user_id or "") or account.name, account.name}
            crosswalk, last = self.book.crosswalk(ledger), ledger.last_cycle()
        users = {user for own in users for user in crosswalk.all_ids("user", own)}
        patients = {
            crosswalk.one("patient", p) for p in [self.identity.of(account.patient_id or "")] if p
        }
        if last and (listed := last.directory.get("patients")):
            employees = _employees(self.book.state, listed)
            patients.update(p for user in users for p in employees.get(user.casefold(), []))
        return {(kind, own) for kind in KINDS for own in users} | {("patient", p) for p in patients}


@lru_cache(1)
def _employees(state: State, patients_file: str) -> dict[str, list[str]]:
    """By user: their own ids as patients, if the patients table has an `employee_id`."""
    by_user: dict[str, list[str]] = {}
    if "employee_id" in state.archive.columns(patients_file):
        schema = pa.schema({"id": pa.string(), "employee_id": pa.string()})
        for row in state.archive.read([patients_file], schema).drop_null().to_pylist():
            by_user.setdefault(row["employee_id"].casefold(), []).append(row["id"])
    return by_user
