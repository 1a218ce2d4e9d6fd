"""Score packets as they arrive, for as long as they do."""
