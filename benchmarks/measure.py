"""Runs commands side by side, and reports their times as ratios."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Command = Sequence[object]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gib: float
    output: str


def run(command: Command) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(time.perf_counter() - start, peak_bytes / 2**30, output)


def compare(
    name: str, ours: Callable[[], Run], baseline: Callable[[], Run], repeats: int = 3
) -> tuple[Run, Run]:
    """The two take turns, so that a busy machine slows both. Times are medians."""
    pairs = [(ours(), baseline()) for _ in range(repeats)]
    seconds = [statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1)]
    peaks = [max(pair[side].peak_gib for pair in pairs) for side in (0, 1)]
    print(
        f"{name}: {seconds[0] / seconds[1]:.2f} times the baseline "
        f"({seconds[0]:.2f} s against {seconds[1]:.2f} s; "
        f"peak {peaks[0]:.2f} GiB against {peaks[1]:.2f} GiB)",
        flush=True,
    )
    return pairs[-1]
