"""Read, inspect and export instances, write templates, and list the features that a policy sees of them."""

from pathlib import Path
from typing import Any

from graphsched.core.garbage import garbage_collection_paused
from graphsched.core.registry.problems import get_problem
from graphsched.core.settings import validate
from graphsched.core.stopping.progress import PROGRESS
from graphsched.io.atomic import reading_instance, require_output
from graphsched.io.tables import naming_unread_columns


def read(problem: str, source: Any = None, **options: Any) -> Any:
    """Read an instance. The format of a file is recognised by its content.

    Args:
        problem: The name of the problem, such as "workflow".
        source: A path, an instance, anything else that the problem reads, or None for its bundled example.
        **options: The problem's options. Given with an instance, they make a changed copy of it.

    Returns:
        An instance of the problem's own type, which the other functions take as their `source`.

    Raises:
        InputError: The problem or an option is unknown, or the source is no valid instance.

    Examples:
        >>> instance = graphsched.read("workflow", carbon_weight=0.75)
    """
    definition = get_problem(problem)
    PROGRESS.begin("reading")
    # No solution or picture may replace the files that the instance comes from.
    with garbage_collection_paused(), naming_unread_columns(), reading_instance(source, options):
        return definition.read(source, validate(definition.options, options))


def inspect(problem: str, source: Any = None, **options: Any) -> dict[str, Any]:
    """Read an instance and summarise it, to show whether it was understood as you meant.

    Args:
        problem: The name of the problem.
        source: A path, an instance, or None for the bundled example; see `read`.
        **options: The problem's options.

    Returns:
        Counts, units and ranges by name, fit for JSON.

    Raises:
        InputError: The instance cannot be read.
    """
    return get_problem(problem).inspect(read(problem, source, **options))


def export(problem: str, source: Any, out: str | Path, **options: Any) -> None:
    """Write an instance in its field's exchange format: a registrar's tables as ITC 2019 XML.

    Args:
        problem: The name of the problem. Of the built-in ones, "timetable" has such a format.
        source: A path, an instance, or None for the bundled example; see `read`.
        out: The file to write.
        **options: The problem's options.

    Raises:
        InputError: The instance cannot be read, the problem has no such format, or the file cannot be written
            or is an input.

    Examples:
        >>> graphsched.export("timetable", None, "college.xml")
    """
    instance = read(problem, source, **options)
    require_output(Path(out))
    get_problem(problem).export(instance, Path(out))


def template(problem: str, out: str | Path) -> None:
    """Write a small filled instance to start from. It never replaces a file.

    Args:
        problem: The name of the problem. Of the built-in ones, "timetable" has a template.
        out: For a timetable, a workbook that ends in .xlsx, or a folder for CSV files.

    Raises:
        InputError: The problem has no template, a file would be replaced, or one cannot be written.

    Examples:
        >>> graphsched.template("timetable", "term.xlsx")
    """
    get_problem(problem).write_template(Path(out))


def list_features(problem: str) -> list[dict[str, str]]:
    """List what a policy can read of a problem.

    Args:
        problem: The name of the problem.

    Returns:
        A row for each feature that a model reads under each setting of `features`. It has that setting, the
            `kind` of array that holds the feature, its full `name`, its own `tier` and its `meaning`.

    Raises:
        InputError: There is no such problem.
    """
    rows = []
    for setting in get_problem(problem).tiers:
        schema = get_problem(problem).with_features(setting).schema.restricted(setting)
        rows += [
            {
                "features": setting,
                "kind": each.kind,
                "name": each.full_name,
                "tier": each.feature.tier,
                "meaning": each.feature.meaning,
            }
            for each in schema.features()
            if each.full_name not in schema.hidden
        ]
    return rows
