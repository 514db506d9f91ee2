"""Gives events their types, by the rules and the directory."""
