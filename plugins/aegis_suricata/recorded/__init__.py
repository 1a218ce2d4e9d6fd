"""Using the alerts of an earlier Suricata run, instead of running it."""
