"""From flows and their steps to packets, frames and a capture file."""
