"""Files and terminal text, rendered from results."""
