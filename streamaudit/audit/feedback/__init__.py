"""Asks people in private, and counts their noisy answers."""
