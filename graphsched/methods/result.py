"""The checked result of solving one instance, which `graphsched.solve` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphsched.core.registry.problems import get_problem
from graphsched.io.atomic import require_output
from graphsched.io.figures import drawing


@dataclass(frozen=True)
class Result:
    """A solution, with what the checker found. The objective and metrics are the checker's own."""

    problem: str
    """The name of the problem."""
    method: str
    """The name of the method that found the solution."""
    feasible: bool
    """Whether the checker found no violation."""
    objective: float | None
    """The cost of the solution; lower is better. It is None if the checker could not compute one."""
    metrics: Mapping[str, Any]
    """The problem's other figures by name, such as `makespan_s`."""
    violations: tuple[str, ...]
    """One message for each fault that the checker found."""
    seconds: float
    """The wall time of the method, without loading the model or compiling. For a game it includes checks."""
    instance: Any = field(repr=False)
    """The instance that was solved, with the options applied."""
    solution: Any = field(repr=False)
    """The solution, of the problem's own type."""
    claims_feasible: bool = field(default=True, repr=False)
    """False if the method does not set out to pass the check, as a game's baselines do not.

    The command line then exits with status 0 even if the solution is not feasible.
    """
    interrupted: bool = field(default=False, repr=False)
    """Whether Ctrl-C or SIGTERM ended the method early, so that this is only its best solution so far."""

    def save(self, path: str | Path) -> None:
        """Write the solution to a file that `graphsched.check` reads.

        Args:
            path: The file to write. For the built-in problems, the suffix `.csv` gives a table.

        Raises:
            InputError: The file cannot be written, or is a model or a file that an instance was read from.
        """
        require_output(Path(path))
        problem = get_problem(self.problem)
        problem.write_solution(problem.for_output(self.instance, self.solution), Path(path))

    def plot(self, path: str | Path | None = None) -> Any:
        """Draw the solution.

        Args:
            path: A file to save the picture in, or None. Its suffix gives the format: `.png`, `.svg`, `.pdf`.

        Returns:
            The matplotlib `Figure`.

        Raises:
            InputError: The format is unknown, or the file cannot be written or is an input.
        """
        if path is not None:
            require_output(Path(path))
        with drawing(path) as figure:
            get_problem(self.problem).plot(self.instance, self.solution, figure)
        return figure
