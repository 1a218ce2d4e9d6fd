"""Each suite has `run(bench)`."""
