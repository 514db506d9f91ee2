"""Takes events in, and keeps each once under its cycle."""
