"""The `graphsched` command."""

import sys
from collections.abc import Sequence

import typer

from graphsched import __version__
from graphsched.cli import commands
from graphsched.cli.flags import with_flags
from graphsched.cli.output import messages_to_stderr, say
from graphsched.core.errors import InputError
from graphsched.core.registry import get_problem, problem_names
from graphsched.core.settings import Settings


def _version(wanted: bool) -> None:
    if wanted:
        print(f"graphsched {__version__}")
        raise typer.Exit


def _app(arguments: Sequence[str]) -> typer.Typer:
    """The commands, with the flags of whichever problem the arguments name."""
    problem = next((get_problem(word) for word in arguments if word in problem_names()), None)
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )

    @app.callback()
    def _(
        version: bool = typer.Option(False, "--version", callback=_version, help="Show the version."),
    ) -> None:
        """Scheduling with graph neural networks. COMMAND PROBLEM --help adds that problem's own flags."""

    reading, solving = (
        ([problem.options], [problem.options, problem.method_settings]) if problem else ([], [])
    )
    for command in (commands.solve, commands.check, commands.inspect, commands.compare):
        app.command()(
            with_flags(command, *(solving if command in (commands.solve, commands.compare) else reading))
        )
    app.command()(with_flags(commands.generate, problem.generator_settings if problem else Settings))
    app.command()(commands.train)
    app.command()(commands.study)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 when done, 1 for an infeasible answer, and 2 for bad input or usage."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    with messages_to_stderr():
        try:
            _app(arguments)(arguments, prog_name="graphsched")
        except InputError as error:
            say(f"error: {error}")
            sys.exit(2)
        except MemoryError as error:
            say(f"error: this input needs more memory than there is ({str(error) or 'none is left'})")
            sys.exit(2)
