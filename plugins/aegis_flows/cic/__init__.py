"""The columns of CICFlowMeter."""
