"""Follows the directory's files as they change."""

import logging
import secrets
from pathlib import Path

from streamaudit.audit.cases import Classifier
from streamaudit.config import Config
from streamaudit.errors import ConfigError
from streamaudit.formats.messages import Reading
from streamaudit.store.archive import Archive, ArchivedFile

log = logging.getLogger(__name__)


class Classifiers:
    def __init__(self, config: Config, reading: Reading, scratch: Path) -> None:
        self._config, self._reading, self._scratch = config, reading, scratch
        self._stamps = self._read_stamps()
        self.stale = False
        """Whether the files have changed and cannot be read."""
        self._load()

    def current(self) -> Classifier:
        """A classifier for the files as they stand or, if they are unusable, as they last stood."""
        stamps = self._read_stamps()
        if stamps != self._stamps:
            self._stamps = stamps
            try:
                self._load()
            except ConfigError as error:
                self.stale = True
                log.error("keeping the directory as it was last read", extra={"cause": str(error)})
        return self._current

    def archived(self, archive: Archive) -> dict[str, ArchivedFile]:
        """Copies of the tables that the last `current` read, so that a close can be recomputed."""
        for setting, table in self._current.directory.tables.items():
            if setting not in self._archived:
                self._archived[setting] = archive.write("directory", table, shared=True)
        return dict(self._archived)

    def _load(self) -> None:
        self._current = Classifier(
            self._config, self._reading, self._scratch / secrets.token_hex(8)
        )
        self._archived: dict[str, ArchivedFile] = {}
        self.stale = False

    def _read_stamps(self) -> list[tuple[int, int, int]]:
        stats = [path.stat() for path in self._config.directory.paths().values() if path.exists()]
        return [(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats]
