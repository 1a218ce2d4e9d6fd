"""The one way through: extract, judge, gate."""
