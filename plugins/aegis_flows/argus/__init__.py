"""The columns of Argus."""
