"""Names in any script are drawn in a font that has them, or give one warning."""

import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager, rcParams

from graphsched import InputWarning
from graphsched.io.figures import drawing

NAME = "数据处理"


@pytest.fixture
def system_fonts(monkeypatch):
    """The font files of the system, which are none until a test adds some. Matplotlib keeps its default."""
    files, manager = [], font_manager.fontManager
    monkeypatch.setitem(rcParams, "font.family", ["sans-serif"])  # A test that calls UXsim itself changes it.
    monkeypatch.setattr(manager, "ttflist", [font for font in manager.ttflist if "mpl-data" in font.fname])
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    return files


def write_font_of_triangles(path, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 900))
    pen.lineTo((900, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=900, descent=-100)
    font.setupNameTable({"familyName": "Triangles", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def draw(path):
    """Return a figure that has the name only as a tick, and the warnings of drawing and saving it."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        with drawing(path) as figure:
            figure.subplots().bar([NAME], [1])
    return figure, said


def test_characters_that_no_font_has_give_one_warning(system_fonts, tmp_path):
    _, (said,) = draw(tmp_path / "a.png")
    assert said.category is InputWarning
    assert "no installed font has 4 character(s)" in str(said.message)


@pytest.mark.filterwarnings("error:Glyph")
def test_an_installed_font_that_has_them_is_used(system_fonts, tmp_path):
    system_fonts.append(write_font_of_triangles(tmp_path / "triangles.ttf", NAME))
    figure, said = draw(tmp_path / "a.png")
    assert said == []
    figure.savefig(tmp_path / "again.pdf")  # Here matplotlib itself would warn of a missing glyph.
