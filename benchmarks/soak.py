"""Runs the daemon for a long time with short cycles, and shows whether anything grows."""

import argparse
import json
import random
import re
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from broker import local_broker
from daemon import configure, fetch, start
from kafka import KafkaConsumer, KafkaProducer
from measure import STREAMAUDIT, Bench, run

_CONFIGURATION = """
cycle = { length = "2s", grace = "1s" }
audit = { budget = 100, learning_horizon = 50 }  # so that the horizon fills early
types = [
    { name = "a", when = "event.user < '2'", cost = 9, loss_internal = 500, loss_external = 20000 },
    { name = "b", cost = 10, loss_internal = 500, loss_external = 20000 },
]
"""
_GAUGES = ("process_resident_memory_bytes", "process_open_fds")
_PARTS = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds, chance = 60 * parser.parse_args().minutes, random.Random(1)
    samples: list[list[float]] = []
    with tempfile.TemporaryDirectory() as name, local_broker() as broker:
        state = Path(name, "state")
        config, listen = configure(Bench(Path(name), 1, 1), broker.address, _CONFIGURATION)
        prefix = re.findall(r'topic_prefix = "(\w+)"', config.read_text())[0]
        connection = {"bootstrap_servers": broker.address}
        with (
            start(config, state) as daemon,
            KafkaProducer(**connection) as producer,
            KafkaConsumer(
                f"{prefix}.inspections", **connection, auto_offset_reset="earliest"
            ) as queue,
        ):
            try:
                end = time.monotonic() + seconds
                while time.monotonic() < end:
                    now = datetime.now(UTC).isoformat()
                    for _ in range(200):
                        ids = {kind: str(chance.randrange(1, 5000)) for kind in ("user", "patient")}
                        producer.send("events", json.dumps({"time": now} | ids).encode())
                    for record in (r for some in queue.poll(10).values() for r in some):
                        decision = "violation" if chance.random() < 0.05 else "no_violation"
                        given = {"inspection": record.key.decode(), "verdict": decision}
                        producer.send(
                            f"{prefix}.verdicts",
                            json.dumps(given | {"auditor": "simulated", "time": now}).encode(),
                        )
                    if metrics := fetch(listen, "/metrics") if chance.random() < 0.1 else "":
                        samples.append(
                            [float(re.findall(rf"^{g} (.+)", metrics, re.M)[0]) for g in _GAUGES]
                        )
                    time.sleep(1)
            finally:
                daemon.terminate()
        cuts = map(
            json.loads, run([*STREAMAUDIT, "export", "cuts", "--state", state]).output.splitlines()
        )
        due_after = 3
        delays = [
            (
                datetime.fromisoformat(cut["closed_at"]) - datetime.fromisoformat(cut["start"])
            ).total_seconds()
            - due_after
            for cut in cuts
        ]
        files = len(list(state.glob("archive/events/*/*")))
    series = {
        "memory, MiB": [memory / 2**20 for memory, _ in samples],
        "open files": [descriptors for _, descriptors in samples],
        "from due to closed, ms": [1000 * delay for delay in delays],
    }
    print(f"{len(delays):,} cycles left {files:,} segments. Medians in each quarter of the run:")
    for label, values in series.items():
        parts = [
            values[len(values) * n // _PARTS : len(values) * (n + 1) // _PARTS]
            for n in range(_PARTS)
        ]
        print(f"{label}: {', '.join(f'{statistics.median(part):.0f}' for part in parts)}")


if __name__ == "__main__":
    main()
