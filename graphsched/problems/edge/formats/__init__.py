"""Scenario, latency, coverage and trace files."""
