"""What every study shares: cells that are kept, a way to run them, and a report."""

from studies.harness.cells import Study
from studies.harness.report import Report

__all__ = ["Report", "Study"]
