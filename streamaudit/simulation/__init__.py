"""Simulated years, reduced to counts, in which mechanisms and bandits are compared."""
