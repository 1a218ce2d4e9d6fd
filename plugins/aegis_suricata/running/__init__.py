"""Running Suricata: what it is fed, and how its alerts lead back to frames."""
