"""A consistent copy of a state that may be in use."""

import shutil
import tempfile
from pathlib import Path

import sqlalchemy as sa

from streamaudit.errors import ConfigError
from streamaudit.store import database, disk, tables
from streamaudit.store.ledger import IS_KEPT
from streamaudit.store.state import LEDGER, State, open_state


def back_up(state: State, target: Path) -> tuple[int, str]:
    """Return the copy's head. The copy is a state folder, and appears whole or not at all."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise ConfigError(f"{target}: exists already; name a new or empty folder")
    if target.resolve().is_relative_to(state.folder.resolve()):
        raise ConfigError(f"{target}: is inside the state; name a folder elsewhere")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(prefix=f"{target.name}.partial-", dir=target.parent))
    try:
        # The ledger goes first. Files never change, and each is synced before it is listed.
        database.copy(state.engine, partial / LEDGER)
        with open_state(partial) as copy, copy.read() as ledger:
            for name in ledger.select(sa.select(tables.files.c.name).where(IS_KEPT)).scalars():
                state.archive.copy(name, copy.archive)
            if state.key_path.exists():
                disk.write_file(copy.key_path, state.key_path.read_bytes())
            head = ledger.head()
        partial.replace(target)
        disk.sync_folder(target.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return head
