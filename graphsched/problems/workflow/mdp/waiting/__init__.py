"""Waits for a cleaner hour: the later starts that are worth trying, and the removal of needless ones."""
