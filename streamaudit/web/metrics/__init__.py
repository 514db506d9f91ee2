"""Prometheus metrics. They are read from the ledger at each scrape, so a restart changes none."""

from collections.abc import Callable
from threading import Lock

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from streamaudit.audit.audit import Audit
from streamaudit.audit.results import results_version
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger
from streamaudit.stream.status import Status
from streamaudit.web.metrics.feedback import FeedbackMetrics
from streamaudit.web.metrics.flow import flow_metrics
from streamaudit.web.metrics.results import result_metrics

Reader = Callable[[Audit, Ledger], list[Metric]]


class AuditCollector(Collector):
    def __init__(self, audit: Audit, status: Status) -> None:
        self._audit, self._status = audit, status
        self._lock, self._feedback = Lock(), FeedbackMetrics()
        self._kept: dict[Reader, tuple[object, list[Metric]]] = {}

    def collect(self) -> list[Metric]:
        audit = self._audit
        with self._lock, audit.state.read() as ledger:
            heard = ledger.last_seq(tables.cycles), ledger.counters().get("answer.stored")
            return [
                *flow_metrics(audit, ledger, self._status),
                *self._read(result_metrics, ledger, version=results_version(ledger)),
                *self._read(self._feedback, ledger, version=heard),
            ]

    def _read(self, reader: Reader, ledger: Ledger, version: object) -> list[Metric]:
        if reader not in self._kept or self._kept[reader][0] != version:
            self._kept[reader] = version, reader(self._audit, ledger)
        return self._kept[reader][1]
