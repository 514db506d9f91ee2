"""Spreads work over the cores. Arrow and DuckDB release the interpreter's lock, so threads do."""

import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import TypeVar

from streamaudit.process import tune_for_batches

T = TypeVar("T")
R = TypeVar("R")

_WORKERS = min(os.cpu_count() or 1, 4)  # each holds one item in memory


def map_ahead(
    work: Callable[[T], R], items: Iterable[T], *, workers: int = _WORKERS, processes: bool = False
) -> Generator[R, None, None]:
    """Like `map`, in order, but working a few items ahead of the caller.

    Work in plain Python needs `processes`, which take a second to start.
    """
    pool: Executor = (
        ProcessPoolExecutor(workers, get_context("spawn"), _follow_parent)
        if processes
        else ThreadPoolExecutor(workers)
    )
    with pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _follow_parent() -> None:
    """The parent deals with Ctrl-C. If it is killed, its workers must not wait for ever."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_for_batches()

    def watch() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    Thread(target=watch, daemon=True).start()
