"""Spreads work over the cores. Arrow and DuckDB release the interpreter's lock, so threads do."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORKERS = min(os.cpu_count() or 1, 4)  # each holds one item in memory


def map_ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, in order, but working a few items ahead of the caller."""
    with ThreadPoolExecutor(_WORKERS) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > _WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
