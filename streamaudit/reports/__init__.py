"""What is read out of a state, for people and for other programs."""
