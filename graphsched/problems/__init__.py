"""The built-in problems. Reach them by name, through `graphsched.core.get_problem`."""
