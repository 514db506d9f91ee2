"""Opens a state folder."""

import fcntl
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from streamaudit.errors import ConfigError, StreamauditError
from streamaudit.store import database, disk, tables
from streamaudit.store.archive import Archive
from streamaudit.store.key import MIN_KEY_BYTES, Key
from streamaudit.store.ledger import Ledger

LEDGER = "ledger.sqlite"
_LOCK = "lock"
SCRATCH = "scratch"


@dataclass(frozen=True)
class State:
    folder: Path
    engine: sa.Engine
    key: Key | None = None

    @property
    def key_path(self) -> Path:
        return self.folder / "key"

    @property
    def archive(self) -> Archive:
        return Archive(self.folder / "archive")

    @property
    def set_aside(self) -> Archive:
        """Files that the ledger did not list. They may be newer than a restored ledger."""
        return Archive(self.folder / "set-aside")

    @property
    def scratch(self) -> Path:
        """Temporary files hold patient data too, so they stay inside the state."""
        return self.folder / SCRATCH

    @contextmanager
    def read(self) -> Iterator[Ledger]:
        """One snapshot, whatever a writer does meanwhile."""
        with self.engine.begin() as connection:
            yield Ledger(connection, self.key)

    @contextmanager
    def write(self) -> Iterator[Ledger]:
        with self.engine.execution_options(writes=True).begin() as connection:
            yield Ledger(connection, self.key)


@contextmanager
def open_state(folder: Path) -> Iterator[State]:
    """Open an existing state, beside any process that is auditing into it."""
    if not (folder / LEDGER).is_file():
        raise ConfigError(f"{folder}: no state here; `replay` or `run` creates one")
    with _connected(folder) as state:
        yield state


@contextmanager
def own_state(folder: Path, given: Key | None = None) -> Iterator[tuple[State, Key]]:
    """Open or create a state, as the one process that audits into it."""
    _prepare(folder)
    with ExitStack() as stack:
        lock = stack.enter_context(open(folder / _LOCK, "ab", opener=disk.private))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StreamauditError(f"{folder}: another `run` or `replay` is using it") from None
        state = stack.enter_context(_connected(folder))
        key = _first_key(state, given) or state_key(state, given)
        state = replace(state, key=key)
        # Only a process that did not finish leaves this folder behind.
        if state.scratch.exists():
            set_aside_unlisted(state)
            shutil.rmtree(state.scratch)
        state.scratch.mkdir(mode=0o700)
        yield state, key
        shutil.rmtree(state.scratch)


def set_aside_unlisted(state: State) -> None:
    """Only the state's owner may call this: no other process can still commit those files."""
    names = state.archive.names()
    with state.read() as ledger:
        kept, known = ledger.kept_files(names), ledger.existing(tables.files.c.name, names)
    for name in set(names) - kept:
        if name in known:  # retention was interrupted
            state.archive.remove(name)
        else:
            state.archive.move(name, state.set_aside)


@contextmanager
def _connected(folder: Path) -> Iterator[State]:
    engine = database.connect(folder / LEDGER)
    try:
        database.migrate(engine, folder)
        yield State(folder, engine)
    except sa.exc.DatabaseError as error:
        raise StreamauditError(f"{folder / LEDGER}: {error.orig}") from error
    finally:
        engine.dispose()


def _prepare(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ConfigError(f"{folder}: not a folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()} - {"lost+found"}
    if LEDGER in names:
        return
    if "archive" in names:
        raise StreamauditError(f"{folder / LEDGER}: missing; restore it from a backup")
    if names - {_LOCK}:
        raise ConfigError(f"{folder}: holds other files; give the state a folder of its own")
    folder.chmod(0o700)


def _first_key(state: State, given: Key | None) -> Key | None:
    with state.write() as ledger:
        if ledger.fact("key_check") or ledger.head()[0]:
            return None
        key = given or Key(secrets.token_bytes(MIN_KEY_BYTES))
        disk.write_file(state.key_path, key.secret)
        ledger.set_fact("key_check", key.digest("key check"))
        return key


def with_key(state: State, given: Key | None) -> tuple[State, Key]:
    """The state, able to add evidence."""
    key = state_key(state, given)
    return replace(state, key=key), key


def state_key(state: State, given: Key | None) -> Key:
    if given is None and not state.key_path.exists():
        raise ConfigError(f"{state.key_path}: missing; give this state's key with --key-file")
    key = given or Key.read(state.key_path)
    with state.read() as ledger:
        matches = ledger.fact("key_check") == key.digest("key check")
    if not matches and given:
        raise ConfigError(f"--key-file: not the key with which {state.folder} was created")
    if not matches:
        raise StreamauditError(f"{state.key_path}: not the key with which this state was created")
    return key
