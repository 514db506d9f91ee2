"""What commands show: progress, warnings and rejects on standard error, and tables."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn
from rich.table import Table

from streamaudit.formats.batch import Batch, Reject
from streamaudit.formats.files import event_reader
from streamaudit.formats.messages import Reading
from streamaudit.formats.text_file import TextFile

_SHOWN_REJECTS = 20


class Terminal:
    """Bars show only on a terminal."""

    def __init__(self, *, bars: bool = True) -> None:
        self._console = Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._progress = Progress(
            "{task.description:<22}",
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=self._console,
            redirect_stdout=False,
            disable=not (bars and self._console.is_terminal),
        )
        self._tasks: dict[str, TaskID] = {}
        self.rejected = 0

    def __enter__(self) -> Self:
        if not self._progress.disable:
            self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def progress(self, stage: str, done: int, total: int) -> None:
        if stage not in self._tasks:
            self._tasks[stage] = self._progress.add_task(stage)
        self._progress.update(self._tasks[stage], completed=done, total=total)

    def say(self, message: str) -> None:
        self._console.print(message)

    def rejects(self, rejects: Sequence[Reject], most: int | None = _SHOWN_REJECTS) -> None:
        for reject in rejects[: None if most is None else max(most - self.rejected, 0)]:
            self.say(f"rejected: {reject}")
        self.rejected += len(rejects)

    def open_events(self, paths: Sequence[Path]) -> Callable[[Reading], Iterator[Batch]]:
        """Open and recognise every file now. The result reads them in turn."""
        read_bytes = [0] * len(paths)
        total = 0

        def on_read(index: int, size: int) -> None:
            read_bytes[index] = size
            self.progress("Reading events", sum(read_bytes), total)

        files = [TextFile(path, partial(on_read, index)) for index, path in enumerate(paths)]
        total = sum(file.size for file in files)
        for file in files:
            if not any(line.strip() for line in file.head):  # as a failed export leaves it
                self.say(f"warning: {file.path} is empty")
        readers = [event_reader(file) for file in files]
        return lambda reading: (batch for read in readers for batch in read(reading))


def print_table(
    headings: Sequence[str], rows: Sequence[Sequence[str | float]], *, total: bool = False
) -> None:
    """On standard output. With `total`, the last row is set apart."""
    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading, cell in zip(headings, rows[0], strict=True):
        table.add_column(heading, justify="left" if isinstance(cell, str) else "right")
    for number, row in enumerate(rows, 1):
        cells = [cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in row]
        table.add_row(*cells, end_section=total and number == len(rows) - 1)
    Console(width=120, markup=False).print(table)
