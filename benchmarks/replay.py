"""Times `replay` against a DuckDB script, on a large synthetic hospital's events in one file."""

import argparse
import json
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

from measure import Run, compare, run

STAFF = 10_000
STREAMAUDIT = [sys.executable, "-m", "streamaudit"]
_EVENTS_PER_DAY = 140_000  # a little under the hospital's average


def write_input(folder: Path, events: int) -> None:
    from streamaudit.simulation.files import write_hospital
    from streamaudit.simulation.hospital import Hospital

    hospital = Hospital(seed=1, staff=STAFF, patients_per_staff=50)
    with (folder / "events.jsonl").open("wb") as whole:
        for week in write_hospital(hospital, folder, days=events // _EVENTS_PER_DAY + 1).events:
            with week.open("rb") as lines:
                for line in islice(lines, events):
                    whole.write(line)
                    events -= 1
            week.unlink()
    assert events == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=2_000_000)
    count = parser.parse_args().events
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        events, state = folder / "events.jsonl", folder / "state"
        # In a process of its own, because a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_input, folder, count).result()

        def ours() -> Run:
            shutil.rmtree(state, ignore_errors=True)
            config = folder / "streamaudit.toml"
            return run([*STREAMAUDIT, "replay", events, "--config", config, "--state", state])

        script = [sys.executable, Path(__file__).with_name("duckdb_baseline.py")]
        _, baseline = compare(
            f"replay of {count:,} events", ours, lambda: run([*script, events, folder, folder])
        )
        cases: Counter[str] = Counter()
        for line in run([*STREAMAUDIT, "export", "cycles", "--state", state]).output.splitlines():
            cases.update({name: row["cases"] for name, row in json.loads(line)["types"].items()})
        if list(cases.values()) != json.loads(baseline.output):
            raise SystemExit(f"the case counts differ: {cases} against {baseline.output}")
        print(f"Both count the same {cases.total():,} cases.")


if __name__ == "__main__":
    main()
