"""Readers and writers. `load.read_instance` recognises a format by its content."""
