"""Labelled data, its splits, and fitting a profile to it."""
