"""Rules: reading and screening them, and what their alerts mean."""
