"""Judge held-out cases, and say how well it went."""
