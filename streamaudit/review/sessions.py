"""Log-ins, browser sessions and API tokens. The ledger holds only their digests."""

import math
import secrets
from datetime import timedelta
from functools import cache
from threading import Semaphore
from typing import Literal

import sqlalchemy as sa
from argon2.exceptions import VerificationError

from streamaudit.audit.casebook import Casebook
from streamaudit.errors import RefusedError
from streamaudit.review.accounts import (
    Account,
    find_accounts,
    hasher,
    journal_change,
    named_account,
)
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

Kind = Literal["browser", "api"]

FREE_ATTEMPTS = 5
_FIRST_WAIT, _LONGEST_WAIT = timedelta(seconds=30), timedelta(minutes=15)
_hashing = Semaphore(2)  # each takes 64 MiB


def check_password(book: Casebook, name: str, password: str) -> Account:
    """An unknown name is throttled and timed like a known one."""
    name, failed = name.strip().lower(), tables.failed_logins
    digest = book.key.digest("login", name)
    with book.state.write() as ledger:
        _count_attempt(book, ledger, digest)  # first, or attempts in parallel would all be free
        stored = ledger.select(
            sa.select(tables.accounts.c.password_hash).filter_by(name=name)
        ).scalar()
    try:
        with _hashing:
            hasher.verify(stored or _nobodys_hash(), password)
    except VerificationError:
        raise RefusedError(401, "That name and password do not match.") from None
    with book.state.write() as ledger:
        ledger.change(failed.delete().filter_by(digest=digest))
        return named_account(ledger, name)


def start_session(book: Casebook, name: str, kind: Kind, length: timedelta) -> str:
    """Return its secret. A new API token replaces the account's earlier one."""
    secret, now, sessions = secrets.token_urlsafe(32), book.clock(), tables.sessions
    with book.state.write() as ledger:
        name = named_account(ledger, name).name
        ledger.change(sessions.delete().where(sessions.c.expires < now))
        if kind == "api":
            ledger.change(sessions.delete().filter_by(account=name, kind=kind))
        row = {"account": name, "kind": kind, "last_used": now, "expires": now + length}
        ledger.insert(sessions, [row | {"digest": book.key.digest("session", secret)}])
        journal_change(book, ledger, name, "logged in" if kind == "browser" else "token issued")
    return secret


def session_account(
    book: Casebook, secret: str, kind: Kind, idle: timedelta | None = None
) -> Account | None:
    digest, now, sessions = book.key.digest("session", secret), book.clock(), tables.sessions
    with book.state.read() as ledger:
        session = ledger.select(sa.select(sessions).filter_by(digest=digest, kind=kind)).first()
        if not session or now > session.expires or (idle and now > session.last_used + idle):
            return None
        accounts = find_accounts(ledger, tables.accounts.c.name == session.account)
    if idle and now > session.last_used + idle / 30:
        with book.state.write() as ledger:
            ledger.change(sessions.update().filter_by(digest=digest).values(last_used=now))
    return accounts[0] if accounts else None


def end_session(book: Casebook, secret: str) -> None:
    with book.state.write() as ledger:
        ledger.change(tables.sessions.delete().filter_by(digest=book.key.digest("session", secret)))


def _count_attempt(book: Casebook, ledger: Ledger, digest: str) -> None:
    failed, now = tables.failed_logins, book.clock()
    ledger.change(failed.delete().where(failed.c.last < now - timedelta(days=1)))
    earlier = ledger.select(sa.select(failed).filter_by(digest=digest)).first()
    if earlier and earlier.attempts >= FREE_ATTEMPTS:
        wait = min(_FIRST_WAIT * 2 ** min(earlier.attempts - FREE_ATTEMPTS, 9), _LONGEST_WAIT)
        if (left := (earlier.last + wait - now).total_seconds()) > 0:
            raise RefusedError(429, f"Too many attempts. Try again in {math.ceil(left)} seconds.")
    ledger.put(
        failed, {"digest": digest}, attempts=1 + (earlier.attempts if earlier else 0), last=now
    )


@cache
def _nobodys_hash() -> str:
    return hasher.hash(secrets.token_hex())
