"""Run several methods on many instances, and tabulate their gaps and times. See docs/evaluation.md."""
