"""What `tools/measure-detection` measures."""
