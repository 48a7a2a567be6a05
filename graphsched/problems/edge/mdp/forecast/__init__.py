"""The forecast of each server's coming batches, and of their cost."""
