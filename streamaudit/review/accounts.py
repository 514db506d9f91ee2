"""Who may use the console, and as what. Every change is journalled."""

import re
from dataclasses import dataclass, fields
from typing import Literal, get_args

import sqlalchemy as sa
from argon2 import PasswordHasher

from streamaudit.audit.casebook import Casebook
from streamaudit.errors import ConfigError
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

Role = Literal["read-only", "auditor", "officer"]

MIN_PASSWORD_LENGTH = 12
hasher = PasswordHasher()


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    user_id: str | None = None
    """Their own id in the access log, if it is not their name."""
    patient_id: str | None = None
    oidc_subject: str | None = None

    def may(self, role: Role) -> bool:
        """Each role may do all that those before it may."""
        return get_args(Role).index(self.role) >= get_args(Role).index(role)


def find_accounts(ledger: Ledger, *conditions: sa.ColumnElement[bool]) -> list[Account]:
    columns = [tables.accounts.c[field.name] for field in fields(Account)]
    query = sa.select(*columns).where(*conditions).order_by(tables.accounts.c.name)
    return [Account(*row) for row in ledger.select(query)]


def named_account(ledger: Ledger, name: str) -> Account:
    found = find_accounts(ledger, tables.accounts.c.name == name.lower())
    if not found:
        raise ConfigError("no account has that name; `streamaudit account list` shows them")
    return found[0]


def add_account(book: Casebook, account: Account, password: str | None) -> None:
    if not re.fullmatch(r"[\w.@+-]{1,100}", account.name):
        raise ConfigError("a name has up to 100 letters, digits and . _ @ + -")
    row = vars(account) | {"name": account.name.lower()}
    row["password_hash"] = None if password is None else _hashed(password)
    with book.state.write() as ledger:
        for column in ("name", "oidc_subject"):
            if row[column] and find_accounts(ledger, tables.accounts.c[column] == row[column]):
                raise ConfigError(f"an account has that {column.replace('_', ' ')} already")
        ledger.insert(tables.accounts, [row])
        journal_change(book, ledger, row["name"], f"added as {account.role}")


def set_password(book: Casebook, name: str, password: str) -> None:
    hashed, sessions = _hashed(password), tables.sessions
    with book.state.write() as ledger:
        name = named_account(ledger, name).name
        ledger.change(tables.accounts.update().filter_by(name=name).values(password_hash=hashed))
        ledger.change(sessions.delete().filter_by(account=name, kind="browser"))
        ledger.change(
            tables.failed_logins.delete().filter_by(digest=book.key.digest("login", name))
        )
        journal_change(book, ledger, name, "password set")


def remove_account(book: Casebook, name: str) -> None:
    """Its sessions and tokens end, and its cases return to the queue."""
    with book.state.write() as ledger:
        name = named_account(ledger, name).name
        ledger.change(tables.accounts.delete().filter_by(name=name))
        ledger.change(tables.sessions.delete().filter_by(account=name))
        journal_change(book, ledger, name, "removed")


def journal_change(book: Casebook, ledger: Ledger, name: str, change: str) -> None:
    ledger.add(tables.account_changes, [{"time": book.clock(), "account": name, "change": change}])


def _hashed(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise ConfigError(f"a password has at least {MIN_PASSWORD_LENGTH} characters")
    return hasher.hash(password)
