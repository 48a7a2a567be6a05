"""Turn a problem's settings classes into flags, so that the command line needs to know no problem.

Typer makes a command's flags from the signature of its function, so the flags are added to that signature.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from graphsched.core.settings import Settings


def with_flags(command: Callable[..., None], *settings: type[Settings]) -> Callable[..., None]:
    """Give a command one flag for each field of some settings classes.

    Args:
        command: A function whose last parameter is `**options`. It receives the flags that the user set.
        *settings: The settings classes. A field that is marked `exclude` gets no flag. Of two with the same
            name the later counts, and a parameter of the command counts before both.

    Returns:
        A wrapper of the command, whose signature has the flags in place of `**options`.
    """
    declared = inspect.signature(command).parameters
    fields = {
        name: field
        for settings_class in settings
        for name, field in settings_class.model_fields.items()
        if not field.exclude and name not in declared
    }
    parameters = [parameter for parameter in declared.values() if parameter.kind != parameter.VAR_KEYWORD]
    parameters += [_flag_parameter(name, field) for name, field in fields.items()]

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        # A flag that the user did not give is None. It is dropped, so that the field's own default holds.
        unset = {name for name in fields if values.get(name) is None}
        command(**{name: value for name, value in values.items() if name not in unset})

    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _flag_parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """Return the parameter from which Typer makes a field's flag.

    A flag's value stays text. The settings class parses it, so that errors are worded as they are in Python.
    """
    flag = name.rstrip("_").replace("_", "-")  # The field of `--for` is `for_`, since `for` is a keyword.
    help_text = " ".join((field.description or "").split())
    types = (field.annotation, *get_args(field.annotation))  # This takes a union such as `int | None` apart.
    annotation: Any
    if bool in types:
        option = typer.Option(f"--{flag}/--no-{flag}", help=help_text, show_default=False)
        annotation = Annotated[bool | None, option]
    else:
        option = typer.Option(f"--{flag}", help=help_text, metavar=_placeholder(types), show_default=False)
        annotation = Annotated[str | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _placeholder(types: tuple[Any, ...]) -> str:
    """Return what the help shows for a flag's value: its choices, NUMBER or TEXT."""
    choices = [str(choice) for kind in types if get_origin(kind) is Literal for choice in get_args(kind)]
    if choices:
        return "|".join(choices)
    return "NUMBER" if int in types or float in types else "TEXT"
