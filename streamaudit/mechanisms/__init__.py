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


def create_mechanism(
    config: Config, seed: int | None = None, *, name: str | None = None
) -> Mechanism:
    """By default, `name` is `audit.mechanism`. Without a seed, it is unpredictable."""
    if name is not None:
        if name not in _MECHANISMS or (name == "fixed" and not config.has_practice):
            raise ValueError(
                f"the name should be one of {', '.join(_MECHANISMS)}; fixed needs fixed quotas"
            )
        audit = config.audit.model_copy(update={"mechanism": name})
        config = config.model_copy(update={"audit": audit})
    return _MECHANISMS[config.audit.mechanism](config, seed)
