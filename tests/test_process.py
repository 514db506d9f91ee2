import subprocess
import sys

IDLE_WITH_GARBAGE = """
import threading, weakref
from streamaudit import process

process.COLLECT_SECONDS = 0.01
process.tune_for_batches()
garbage, freed = lambda: None, threading.Event()
garbage.cycle = garbage
weakref.finalize(garbage, freed.set)
del garbage
print(freed.wait(30))
"""


def test_an_idle_process_frees_its_cyclic_garbage():
    done = subprocess.run(
        [sys.executable, "-c", IDLE_WITH_GARBAGE], capture_output=True, text=True, check=True
    )
    assert done.stdout == "True\n"
