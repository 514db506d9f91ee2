"""The one path that the daemon and `replay` share: file events, close cycles, take verdicts."""
