"""Opens a state folder."""

import fcntl
import hmac
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from streamaudit.errors import ConfigError, StreamauditError
from streamaudit.store import database, disk
from streamaudit.store.archive import Archive
from streamaudit.store.key import MIN_KEY_BYTES, Key
from streamaudit.store.ledger import Ledger

_LEDGER = "ledger.sqlite"
_LOCK = "lock"
SCRATCH = "scratch"


@dataclass(frozen=True)
class State:
    folder: Path
    engine: sa.Engine

    @property
    def archive(self) -> Archive:
        return Archive(self.folder / "archive")

    @property
    def scratch(self) -> Path:
        """Temporary files hold patient data too, so they stay inside the state."""
        return self.folder / SCRATCH

    @contextmanager
    def read(self) -> Iterator[Ledger]:
        """One snapshot, whatever a writer does meanwhile."""
        with self.engine.begin() as connection:
            yield Ledger(connection)

    @contextmanager
    def write(self) -> Iterator[Ledger]:
        with self.engine.execution_options(writes=True).begin() as connection:
            yield Ledger(connection)


@contextmanager
def open_state(folder: Path) -> Iterator[State]:
    """Open an existing state, beside any process that is auditing into it."""
    if not (folder / _LEDGER).is_file():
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
        key = _key(state, given)
        shutil.rmtree(state.scratch, ignore_errors=True)
        state.scratch.mkdir(mode=0o700)
        stack.callback(shutil.rmtree, state.scratch, ignore_errors=True)
        yield state, key


@contextmanager
def _connected(folder: Path) -> Iterator[State]:
    engine = database.connect(folder / _LEDGER)
    try:
        database.migrate(engine, folder)
        yield State(folder, engine)
    except sa.exc.DatabaseError as error:
        raise StreamauditError(f"{folder / _LEDGER}: {error.orig}") from error
    finally:
        engine.dispose()


def _prepare(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ConfigError(f"{folder}: not a folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()} - {"lost+found"}
    if _LEDGER in names:
        return
    if "archive" in names:
        raise StreamauditError(f"{folder / _LEDGER}: missing; restore it from a backup")
    if names - {_LOCK}:
        raise ConfigError(f"{folder}: holds other files; give the state a folder of its own")
    folder.chmod(0o700)


def _key(state: State, given: Key | None) -> Key:
    path = state.folder / "key"
    with state.write() as ledger:
        check = ledger.fact("key_check")
        if check is None:
            key = given or Key(secrets.token_bytes(MIN_KEY_BYTES))
            disk.write_file(path, key.secret)
            ledger.set_fact("key_check", key.digest("key check"))
            return key
    if given is None and not path.exists():
        raise ConfigError(f"{path}: missing; give this state's key with --key-file")
    key = given or Key.read(path)
    if not hmac.compare_digest(check, key.digest("key check")):
        source = "--key-file" if given else path
        raise ConfigError(f"{source}: not the key with which {state.folder} was created")
    return key
