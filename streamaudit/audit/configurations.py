"""Journals each configuration under which the audit has run."""

import logging

import sqlalchemy as sa

from streamaudit.audit.audit import Audit
from streamaudit.config import Config
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

log = logging.getLogger(__name__)


def journal_config(audit: Audit, ledger: Ledger) -> int:
    """Add the configuration if it has changed, and return its row. How to connect is left out."""
    settings = audit.config.model_dump(
        mode="json", exclude={"kafka", "http", "shared"}, exclude_none=True
    )
    stored = tables.configurations
    last = ledger.select(sa.select(stored).order_by(stored.c.seq.desc()).limit(1)).first()
    if last and last.settings == settings:
        return int(last.seq)
    if last:
        changed = [name for name in settings if settings[name] != last.settings.get(name)]
        log.info(
            "the configuration has changed; it applies from the next close, and closed cycles "
            "keep their types and prices",
            extra={"sections": changed},
        )
    ledger.add(stored, [{"settings": settings, "applied_at": audit.clock()}])
    return ledger.last_seq(stored)


def config_of(ledger: Ledger, seq: int) -> Config:
    stored = tables.configurations.c
    settings = ledger.select(sa.select(stored.settings).where(stored.seq == seq))
    return Config.model_validate(settings.scalar_one())


def latest_config(ledger: Ledger) -> Config | None:
    seq = ledger.last_seq(tables.configurations)
    return config_of(ledger, seq) if seq else None
