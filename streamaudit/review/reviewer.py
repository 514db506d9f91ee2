"""One person at work: the cases that they may see, and the record of what they have looked at."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from streamaudit.audit.casebook import Casebook
from streamaudit.audit.parties import own_ids
from streamaudit.errors import RefusedError
from streamaudit.formats.identity import Identity, same_person
from streamaudit.review.accounts import Account
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger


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
    def _own_ids(self) -> list[tuple[str, str]]:
        with self.book.state.read() as ledger:
            ids = own_ids(self.book, ledger, self.name)
        return [(kind, self.identity.of(own) or own) for kind in ids for own in ids[kind]]
