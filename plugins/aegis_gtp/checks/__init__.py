"""Experts that accuse only on positive evidence, and say what it was."""
