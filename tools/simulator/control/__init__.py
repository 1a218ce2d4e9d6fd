"""The control plane: the messages of each core, and when they are sent."""
