"""`run`."""

import logging
import signal
from pathlib import Path

import click

from streamaudit.cli import options

log = logging.getLogger(__name__)


@click.command()
@options.config
@options.state
@options.key_file
def run(config_path: Path, folder: Path, key_file: Path | None) -> None:
    """Audit the events on Kafka until stopped."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: received.append(number))

    from prometheus_client import CollectorRegistry, ProcessCollector

    from streamaudit.audit.audit import open_audit
    from streamaudit.config import load_config
    from streamaudit.store.key import Key
    from streamaudit.stream.daemon import Status, connect_daemon
    from streamaudit.web.metrics import AuditCollector
    from streamaudit.web.monitoring import serve_monitoring

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("alembic").setLevel(logging.WARNING)
    logging.getLogger("kafka").setLevel(logging.CRITICAL)  # the daemon reports what matters, once
    config = load_config(config_path)
    with open_audit(config, folder, Key.read(key_file) if key_file else None) as audit:
        status, registry = Status(), CollectorRegistry()
        registry.register(AuditCollector(audit, status))
        ProcessCollector(registry=registry)
        with (
            serve_monitoring(config.http.listen, registry, status.is_ready) as address,
            connect_daemon(audit, status) as daemon,
        ):
            log.info("metrics are at http://%s/metrics", address)
            daemon.run(stopping=lambda: bool(received))
    log.info("stopped")
