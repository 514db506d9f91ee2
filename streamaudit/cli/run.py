"""`run` and `submit`."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from streamaudit.cli import options
from streamaudit.cli.logs import start_logging
from streamaudit.errors import describe, exit_status

log = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@click.command()
@options.config
@options.state
@options.key_file
@click.option(
    "--log-format",
    type=click.Choice(["json", "text"]),
    envvar="STREAMAUDIT_LOG_FORMAT",
    show_envvar=True,
    help="By default, text on a terminal and JSON otherwise.",
)
@click.option("--trust-clock", is_flag=True, help="Believe a clock that has jumped ahead.")
def run(
    config_path: Path,
    folder: Path,
    key_file: Path | None,
    log_format: str | None,
    trust_clock: bool,
) -> None:
    """Audit the events on Kafka until stopped."""
    start_logging(as_json=log_format == "json" if log_format else not sys.stderr.isatty())
    try:
        _run(config_path, folder, key_file, trust_clock)
    except Exception as error:
        if os.environ.get("STREAMAUDIT_DEBUG"):
            raise
        log.error(describe(error))
        sys.exit(exit_status(error))
    log.info("stopped")


def _run(config_path: Path, folder: Path, key_file: Path | None, trust_clock: bool) -> None:
    early: list[int] = []  # a signal may come while the libraries load
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda number, _: early.append(number))

    from prometheus_client import CollectorRegistry, ProcessCollector

    from streamaudit.audit.audit import open_audit, wall_clock
    from streamaudit.config import load_config
    from streamaudit.store.key import Key
    from streamaudit.stream.clock import GuardedClock
    from streamaudit.stream.daemon import Status, run_daemon
    from streamaudit.web.metrics import AuditCollector
    from streamaudit.web.monitoring import serve_monitoring

    status = Status(GuardedClock(wall_clock))
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: setattr(status, "stopping", True))
    if early:
        return
    config = load_config(config_path)
    with open_audit(
        config, folder, Key.read(key_file) if key_file else None, status.clock
    ) as audit:
        with audit.state.write() as ledger:
            status.clock.remember(ledger, trust=trust_clock)
        registry = CollectorRegistry()
        registry.register(AuditCollector(audit, status))
        ProcessCollector(registry=registry)
        with serve_monitoring(config.http.listen, registry, status.is_ready) as address:
            log.info("serving metrics", extra={"url": f"http://{address}/metrics"})
            run_daemon(audit, status)


@click.command()
@click.argument("kind", type=click.Choice(["events", "verdicts", "outside-reports"]))
@click.argument("path", type=options.PATH, metavar="FILE")
@options.config
def submit(kind: str, path: Path, config_path: Path) -> None:
    """Send a file's records, such as corrected rejects, to the daemon's topic."""
    from contextlib import closing
    from itertools import islice

    from pydantic_core import to_json

    from streamaudit.audit.audit import wall_clock
    from streamaudit.cli.terminal import Terminal
    from streamaudit.config import load_config
    from streamaudit.formats.batch import to_messages
    from streamaudit.formats.files import event_reader, read_messages
    from streamaudit.formats.messages import Reading
    from streamaudit.formats.text_file import TextFile
    from streamaudit.model import Message, OutsideReport, Verdict
    from streamaudit.stream.cluster import connect
    from streamaudit.stream.publisher import MESSAGES_AT_ONCE, Publisher

    config, terminal = load_config(config_path), Terminal(bars=False)
    file, reading = TextFile(path), Reading.of(config, wall_clock())

    def records() -> Iterator[object]:
        if kind == "events":
            for batch in event_reader(file)(reading):
                terminal.rejects(batch.rejects, most=None)
                yield from to_messages(batch.events)
        else:
            model: type[Message] = Verdict if kind == "verdicts" else OutsideReport
            messages = read_messages(file, model, reading)
            terminal.rejects(messages.rejects, most=None)
            yield from (message for _, message in messages.accepted)

    sent, unsent = 0, records()
    with connect(config.kafka) as cluster, closing(Publisher(cluster)) as publisher:
        while some := list(islice(unsent, MESSAGES_AT_ONCE)):
            publisher.send(kind.replace("-", "_"), [(None, to_json(record)) for record in some])
            sent += len(some)
    click.echo(f"Sent {sent:,} records to {config.kafka.topic(kind.replace('-', '_'))}.")
    if terminal.rejected:
        sys.exit(options.SOME_REJECTED)
