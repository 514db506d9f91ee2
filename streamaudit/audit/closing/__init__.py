"""Turns a cycle into a plan and a draw."""
