"""Job shop files."""
