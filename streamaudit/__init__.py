"""Decides which accesses to patient records a hospital's auditors should review."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamaudit.config import Config, load_config
    from streamaudit.errors import ConfigError
    from streamaudit.mechanisms import Mechanism, create_mechanism

__all__ = ["Config", "ConfigError", "Mechanism", "create_mechanism", "load_config"]

# Loaded on first use, so that `streamaudit --help` waits for neither numpy nor pydantic.
_HOMES = {
    "Config": "config",
    "ConfigError": "errors",
    "Mechanism": "mechanisms",
    "create_mechanism": "mechanisms",
    "load_config": "config",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
