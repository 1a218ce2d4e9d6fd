"""From flagged packets to a short list of incidents."""
