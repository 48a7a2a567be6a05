"""A problem's settings as flags, so that the command line needs to know no problem."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from graphsched.core.settings import Settings


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """Values stay text here: the settings parse them, and word the errors, as they do from Python."""
    kinds, flag = (field.annotation, *get_args(field.annotation)), name.replace("_", "-")
    choices = [str(choice) for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    text = " ".join((field.description or "").split())
    annotation: Any
    if bool in kinds:
        annotation = Annotated[
            bool | None, typer.Option(f"--{flag}/--no-{flag}", help=text, show_default=False)
        ]
    else:
        shown = "|".join(choices) or ("NUMBER" if {int, float} & set(kinds) else "TEXT")
        annotation = Annotated[
            str | None, typer.Option(f"--{flag}", help=text, metavar=shown, show_default=False)
        ]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_flags(command: Callable[..., None], *settings: type[Settings]) -> Callable[..., None]:
    """`command` with one flag for each setting in place of its **options. Unset flags are not passed."""
    own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
    fields = {name: x for each in settings for name, x in each.model_fields.items() if not x.exclude}
    parameters = own + [_parameter(name, field) for name, field in fields.items()]

    @functools.wraps(command)
    def flagged(**values: Any) -> None:
        command(**{name: x for name, x in values.items() if x is not None or name not in fields})

    vars(flagged)["__signature__"] = inspect.Signature(parameters)
    flagged.__annotations__ = {each.name: each.annotation for each in parameters}
    return flagged
