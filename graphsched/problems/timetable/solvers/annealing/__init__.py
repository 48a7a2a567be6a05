"""The second phase of the search: simulated annealing that may break hard rules at a price.

See Kirkpatrick, Gelatt and Vecchi, "Optimization by simulated annealing" (1983). A module imports only those
earlier in this list:

- `workspace` has the arrays, and `temperatures` the range of the temperature.
- `tables` keeps what every time and room would cost each class, and `energy` counts what a move changes.
- `choice` picks a class's placement from the tables.
- `students` moves students, and `chains` moves classes, with their students where that helps.
- `weights` adapts the prices of the hard rules.
- `steps` is the kernel that runs them all, and `annealer` steers it between its calls.
"""
