"""The `graphsched` command, built with Typer from the functions in `commands`.

`with_flags` adds to a command one flag for each field of some settings classes. A problem has four such
classes: `options` for reading an instance, `method_settings` for its methods, `simulation_settings` for
its replays, and `generator_settings` for its random instances.
"""

import signal
import sys
from collections.abc import Sequence

import typer

from graphsched import __version__
from graphsched.cli.commands import evaluation, simulation, solving, studies, templates, training
from graphsched.cli.exits import report_signal
from graphsched.cli.flags import with_flags
from graphsched.cli.messages import messages_to_stderr, print_to_stderr
from graphsched.core.errors import InputError
from graphsched.core.problem import Problem
from graphsched.core.registry.problems import get_problem, problem_names
from graphsched.core.stopping.signals import Interrupted
from graphsched.methods.solver import SolveSettings

_EXIT_BAD_INPUT = 2


def run_command(arguments: Sequence[str]) -> None:
    """Run the command that these words after `graphsched` give, and exit with its status."""
    with messages_to_stderr():
        try:
            app = build_app(arguments)
            app(arguments, prog_name="graphsched")
        except InputError as error:
            print_to_stderr(f"error: {error}")
            sys.exit(_EXIT_BAD_INPUT)
        except Interrupted as interruption:
            sys.exit(report_signal(interruption.number))
        except KeyboardInterrupt:
            sys.exit(report_signal(signal.SIGINT))
        except MemoryError as error:
            print_to_stderr(
                f"error: this input needs more memory than there is ({str(error) or 'none is left'})"
            )
            sys.exit(_EXIT_BAD_INPUT)


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """Build the commands, with the flags of the first problem that the arguments name."""
    # If they name none, the base class stands in. Its settings are empty, so it adds no flags.
    problem = next((get_problem(word) for word in arguments if word in problem_names()), Problem)
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    solve_flags = SolveSettings, problem.options, problem.method_settings
    app.callback()(_global_flags)
    for command in (
        with_flags(solving.solve, *solve_flags),
        with_flags(solving.check, problem.options),
        with_flags(solving.inspect, problem.options),
        with_flags(solving.compare, *solve_flags),
        with_flags(simulation.simulate, *solve_flags, problem.simulation_settings),
        with_flags(evaluation.evaluate, *solve_flags),
        with_flags(studies.generate, problem.generator_settings),
        templates.template,
        training.train,
        studies.study,
    ):
        app.command()(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"graphsched {__version__}")
        raise typer.Exit


# Typer shows this function's docstring at the top of `graphsched --help`.
def _global_flags(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Show the version."),
) -> None:
    """Scheduling with graph neural networks. COMMAND PROBLEM --help adds that problem's own flags."""
