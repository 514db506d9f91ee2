"""Learning from answers that were randomized for privacy. No I/O, clock or global random state."""
