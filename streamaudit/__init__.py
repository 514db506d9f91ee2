"""Decides which accesses to patient records a hospital's auditors should review."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamaudit.config import Config, load_config
    from streamaudit.errors import ConfigError
    from streamaudit.mechanisms import Mechanism, create_mechanism
    from streamaudit.mechanisms.reasons import Reason
    from streamaudit.privacy.bandit import Bandit, create_bandit
    from streamaudit.privacy.corruption import Corruption
    from streamaudit.randomized_response import RandomizedResponse
    from streamaudit.simulation.trial import Outcome, simulate

__all__ = [
    "Bandit",
    "Config",
    "ConfigError",
    "Corruption",
    "Mechanism",
    "Outcome",
    "RandomizedResponse",
    "Reason",
    "create_bandit",
    "create_mechanism",
    "load_config",
    "simulate",
]

# Loaded on first use, so that `streamaudit --help` waits for neither numpy nor pydantic.
_HOMES = {
    "Bandit": "privacy.bandit",
    "Config": "config",
    "ConfigError": "errors",
    "Corruption": "privacy.corruption",
    "Mechanism": "mechanisms",
    "Outcome": "simulation.trial",
    "RandomizedResponse": "randomized_response",
    "Reason": "mechanisms.reasons",
    "create_bandit": "privacy.bandit",
    "create_mechanism": "mechanisms",
    "load_config": "config",
    "simulate": "simulation.trial",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
