"""Workflows that are really run: replay under uncertain runtimes, safe deadlines, and planning again.

See docs/execution.md. No environment or solver imports this package.
"""
