"""Fill the HTML templates, which are in the `templates` folder of the package that writes the page."""

from typing import Any


def render(package: str, template: str, **values: Any) -> str:
    """Render a Jinja template. Every value is escaped, so that a user's names stay text.

    Args:
        package: The dotted name of the package that has the `templates` folder.
        template: The file name of the template.
        **values: The template's variables. Using one that is not given is an error.

    Returns:
        The text of the page.
    """
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(template).render(values)
