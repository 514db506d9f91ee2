"""Makes metric families with our prefix."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streamaudit.mechanisms.intervals import Estimate

Labelled = Mapping[Any, float]  # by a tuple of label values


def metric(name: str, meaning: str, value: float | Labelled, *labels: str) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"streamaudit_{name}", meaning, labels=labels)
    for label_values, number in (value if isinstance(value, Mapping) else {(): value}).items():
        family.add_metric(label_values, number)
    return family


def timestamp(name: str, meaning: str, time: datetime | None) -> Metric:
    return metric(f"{name}_timestamp_seconds", f"{meaning}, or 0.", time.timestamp() if time else 0)


def ends(estimate: Estimate | None) -> dict[tuple[str], float]:
    """An estimate and its 95% interval, which are NaN while there is none."""
    values = vars(estimate or Estimate(math.nan, math.nan, math.nan))
    return {(end,): value for end, value in values.items()}
