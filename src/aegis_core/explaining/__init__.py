"""Say why a stored result is as it is."""
