"""Metrics on private feedback."""

from prometheus_client.core import Metric

from streamaudit.audit.audit import Audit
from streamaudit.audit.feedback.tallies import heard, remembered
from streamaudit.store.ledger import Ledger
from streamaudit.web.metrics.families import ends, metric


def feedback_metrics(audit: Audit, ledger: Ledger) -> list[Metric]:
    totals = {
        (channel, name): total
        for channel, by_type in heard(
            audit.config, ledger, remembered(audit.config, ledger)
        ).items()
        for name, total in by_type.items()
    }
    asked = {labels: total.asked for labels, total in totals.items()}
    answers = {labels: total.answers for labels, total in totals.items()}
    rates = {
        labels + end: value
        for labels, total in totals.items()
        for end, value in ends(total.rate).items()
    }
    return [
        metric("feedback_questions", "Questions that were asked.", asked, "channel", "type"),
        metric("feedback_answers", "Noisy answers to them.", answers, "channel", "type"),
        metric(
            "feedback_rate",
            "The violation rate that they suggest.",
            rates,
            "channel",
            "type",
            "stat",
        ),
    ]
