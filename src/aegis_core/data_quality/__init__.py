"""Measure whether data is fit to train on, and repair it. The indicators are plugins."""
