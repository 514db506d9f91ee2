"""The first format, from which later ones start. A new ledger is made from `tables` directly."""

revision = "0001"
down_revision = None
