"""The commands. Each calls the function of the same name in `graphsched.api`, and prints the result.

Typer builds a command from its function: the annotations give the arguments and flags, and the docstring is
the help text. `**options` and `**settings` receive the flags that belong to the problem.

Those flags are of two kinds, which `split_options` separates: the settings of the problem's methods, and
the options for reading an instance. A flag that is None was not given, so the recipe's value or the default
holds. A *summary* is the dict that `--json` prints. Exit status 1 means an infeasible answer or a failed
cell.
"""
