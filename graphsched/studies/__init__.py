"""Datasets, and grids of training runs with their statistics. See docs/studies.md."""
