"""Readers: bytes in, a columnar batch of events and its rejects out."""
