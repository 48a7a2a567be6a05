"""Draw and save matplotlib figures, without a display or pyplot's global state."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError, unknown, warn
from graphsched.io.atomic import write_atomic

_IMAGE_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "tif", "tiff", "webp")
_DOTS_PER_INCH = 110
_MAX_CHARACTERS_SHOWN = 10
_PLACEHOLDER_FONT = "lastresort"
"""The name, without spaces, of the fonts that have a box for every character."""


def image_format(path: Path) -> str:
    """Return the picture format that a file name asks for.

    Args:
        path: The file. Without a suffix, it is a PNG.

    Returns:
        The name of the format in matplotlib, such as "svg".

    Raises:
        InputError: The suffix is not that of a picture format.
    """
    name = path.suffix.lower().lstrip(".") or "png"
    if name not in _IMAGE_FORMATS:
        raise InputError(unknown("picture format", name, _IMAGE_FORMATS), path)
    return name


@contextlib.contextmanager
def drawing(path: str | Path | None) -> Iterator[Any]:
    """Give an empty figure to draw on, and save it atomically when the `with` block ends without an error.

    Characters that the default font lacks are set in an installed font that has them. If there is none, one
    warning says so.

    Args:
        path: The file to save it in, or None to save nothing.

    Yields:
        A matplotlib `Figure`.

    Raises:
        InputError: The format is unknown, or the file cannot be written.
    """
    import matplotlib  # It is slow to import, and most commands draw nothing.
    from matplotlib.figure import Figure

    # Users' names are text: a $ in a task id must not start a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(layout="constrained")
        yield figure
        _add_fallback_fonts(figure)
        if path is not None:
            image = io.BytesIO()
            with warnings.catch_warnings():
                # Matplotlib would repeat our warning for each character.
                warnings.filterwarnings(
                    "ignore", r"Glyph \d+ .*missing|Matplotlib currently does not support"
                )
                figure.savefig(image, format=image_format(Path(path)), dpi=_DOTS_PER_INCH)
            write_atomic(Path(path), image.getvalue())


def _add_fallback_fonts(figure: Any) -> None:
    """Give the figure's texts further font families, for the characters that the default font lacks."""
    from matplotlib import font_manager
    from matplotlib.text import Text

    for axes in figure.axes:
        # Some ticks get their text only when it is asked for.
        axes.get_xticklabels()
        axes.get_yticklabels()
    texts = figure.findobj(Text)
    characters = {character for text in texts for character in text.get_text() if character.isprintable()}
    missing = _absent_from(font_manager.findfont(font_manager.FontProperties()), characters)
    if not missing:
        return
    families = []
    for family, font_file in _installed_fonts().items():
        if (still_missing := _absent_from(font_file, missing)) != missing:
            families.append(family)
            missing = still_missing
        if not missing:
            break
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *families])
    if missing:
        shown = "".join(sorted(missing)[:_MAX_CHARACTERS_SHOWN])
        warn(
            f"no installed font has {len(missing)} character(s) of the plot, such as '{shown}', so they are "
            "drawn as boxes; install a font that has them, such as one of the Noto fonts"
        )


def _installed_fonts() -> dict[str, str]:
    """Return one upright font file of each family, with the sans-serif families first."""
    from matplotlib import font_manager

    manager = font_manager.fontManager
    # Matplotlib keeps its list of fonts from its first run, and so misses any that were installed since.
    for font_file in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # It cannot use every kind of font.
            manager.addfont(font_file)
    files: dict[str, str] = {}
    for font in sorted(
        manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name, font.weight != 400)
    ):
        if font.style == "normal" and _PLACEHOLDER_FONT not in font.name.replace(" ", "").lower():
            files.setdefault(font.name, font.fname)
    return files


def _absent_from(font_file: str, characters: set[str]) -> set[str]:
    """Return the characters that a font has no glyph for."""
    from matplotlib.font_manager import get_font

    try:
        font = get_font(font_file)
    except (OSError, RuntimeError):  # It was removed or damaged after matplotlib listed it.
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}
