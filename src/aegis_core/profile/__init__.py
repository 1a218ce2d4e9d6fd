"""Profiles: YAML that wires plugins into an ensemble."""
