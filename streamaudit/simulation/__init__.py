"""Synthetic hospitals, for trying streamaudit without real patients' data."""
