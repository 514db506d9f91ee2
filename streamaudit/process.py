"""Settings of the whole process that suit large batches. The Python API leaves them alone."""

import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_for_batches() -> None:
    """Before numpy is loaded."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for small arrays, more only spin
    gc.set_threshold(1_000_000)  # a batch is many small tuples, and none is in a cycle
    # glibc would hand each block's memory back to the system, and fault it in again for the next.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
