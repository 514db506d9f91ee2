"""The settings."""

from streamaudit.config.whole import Config, load_config

__all__ = ["Config", "load_config"]
