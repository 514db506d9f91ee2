"""Mechanisms decide how many cases of each type to inspect. They do no I/O and have no clock."""

from streamaudit.config import Config
from streamaudit.mechanisms.adaptive import Adaptive
from streamaudit.mechanisms.base import Mechanism
from streamaudit.mechanisms.fixed import FixedPractice
from streamaudit.mechanisms.rma import RegretMinimizingAudit
from streamaudit.mechanisms.uniform import UniformSample

__all__ = ["Mechanism", "create_mechanism"]

_MECHANISMS: dict[str, type[Mechanism]] = {
    "adaptive": Adaptive,
    "rma": RegretMinimizingAudit,
    "uniform": UniformSample,
    "fixed": FixedPractice,
}


def create_mechanism(config: Config, seed: int | None = None) -> Mechanism:
    """Create the mechanism that `audit.mechanism` names. Without a seed, it is unpredictable."""
    return _MECHANISMS[config.audit.mechanism](config, seed)
