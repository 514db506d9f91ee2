"""The `streamaudit` command, with a clock that a test can step and a place at which it dies."""

import functools
import json
import os
import pkgutil
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

# A moment between every two steps, in the order in which they come.
COMMIT_STEPS = [
    ("before", "os.fsync"),
    ("after", "streamaudit.audit.intake.intake.Intake.file"),
    ("after", "streamaudit.store.ledger.Ledger.set_offsets"),
    ("after", "streamaudit.audit.intake.intake.Intake.commit"),
    ("before", "streamaudit.stream.cluster.Cluster.show_progress"),
]
CLOSE_STEPS = [
    ("before", "streamaudit.stream.closer.group_cycle"),
    ("after", "streamaudit.stream.closer.group_cycle"),
    ("after", "streamaudit.stream.closer.close_cycle"),
    ("before", "streamaudit.stream.publisher.Publisher.send"),
    ("after", "streamaudit.stream.publisher.Publisher.send"),
    ("after", "kafka.producer.future.FutureRecordMetadata.get"),
    ("before", "streamaudit.store.ledger.Ledger.clear_outbox"),
    ("after", "streamaudit.store.ledger.Ledger.clear_outbox"),
]


def die_at(moment, step, call):
    """Kill this process at the step's `call`th call."""
    home, _, name = step.rpartition(".")
    owner = pkgutil.resolve_name(home)
    real, calls = getattr(owner, name), 0

    @functools.wraps(real)
    def fatal(*arguments, **options):
        nonlocal calls
        calls += 1
        if calls < call:
            return real(*arguments, **options)
        if moment == "after":
            real(*arguments, **options)
        return os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, fatal)


if __name__ == "__main__":
    from streamaudit.audit import casebook
    from streamaudit.cli import main

    if offset := os.environ.get("CLOCK_OFFSET_FILE"):
        casebook.wall_clock = lambda: (
            datetime.now(UTC) + timedelta(seconds=float(Path(offset).read_text()))
        )
    if fate := os.environ.get("DIE_AT"):
        die_at(*json.loads(fate))
    main()
