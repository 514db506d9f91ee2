"""The synthetic hospital, event by event, for the demos and the benchmarks."""
