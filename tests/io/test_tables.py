"""Delimited tables as people and spreadsheets save them. `test_units.py` has their units."""

import pytest

from graphsched import InputError, InputWarning
from graphsched.io.tables import format_csv, has_columns, naming_unread_columns, parse_table, restore_names


def parse(text):
    """Parse a table that must have the columns a and b."""
    return parse_table(text, "t.csv", has_columns(["a"], ["b"]), "a and b")


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nx,1234.5\ny,2\n",
        "A ; B\nx;1234,5\ny;2\n",
        "Report of May\n\na\tb\t\n\nx\t1 234,5\t\na\tb\t\ny\t2\n\t\t\n",
        'sep=,\n"a","b"\n# a comment\nx,"1,234.5"\ny,2e0\n',
        "a;b\nx;1.234,5\ny;+2\n",
    ],
)
def test_tables_as_people_save_them(text):
    table = parse(text)
    assert (table.texts(0), table.numbers(1)) == (["x", "y"], [1234.5, 2.0])


def test_points_group_thousands_where_another_column_has_decimal_commas():
    assert parse("a;b\n2.400;0,2\n").numbers(0) == [2400]
    assert parse("a;b\n2.400;0.2\n").numbers(0) == [2.4]


@pytest.mark.parametrize("text", ["a,b\nx,1.5\ny,2\nTotal,3.5\n", "a;b\nx;1,5\ny;2\nGrand total:;3,5\n"])
def test_a_row_of_totals_is_left_out_with_a_warning(text):
    with pytest.warns(InputWarning, match="line 4 holds the columns' totals"):
        assert parse(text).numbers(1) == [1.5, 2]


@pytest.mark.parametrize("last_row", ["total,4,", "total,3.5,y", "z,3.5,"])
def test_a_row_that_only_resembles_totals_stays(last_row):
    assert len(parse(f"a,b,c\nx,1.5,\ny,2,x\n{last_row}\n").rows) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\nx\t1,234\n", "line 2, column 'b'.*decimals or thousands"),
        ("a,b\nx,1\ny,two\n", "line 3, column 'b': 'two' is not a number"),
        ("a,b\nx,1,5\n", "line 2: has 3 cells"),
        ("a;b\nx;1,5\ny;2.5\n", "line 3"),
        ("a,b\nx,1e999\n", "not a number"),
        ("c,d\n1,2\n", "no header row with a and b"),
    ],
)
def test_an_ambiguous_or_broken_table_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        parse(text).numbers(1)


def test_points_that_can_only_group_thousands():
    with pytest.warns(InputWarning, match="'1.500' is read as 1500"):
        assert parse("a;b\nx;1.500\ny;900\nz;12.000\n").numbers(1) == [1500, 900, 12000]
    assert parse("a;b\nx;1.500\ny;1900\n").numbers(1) == [1.5, 1900]


@pytest.mark.parametrize(
    ("text", "under_point", "under_comma"),
    [
        ("a;b\nx;1.500\ny;2.250\n", 1.5, 1500),
        ("a\tb\nx\t1.500\ny\t900\n", 1.5, 1500),
        ("a;b\nx;1,500\ny;900\n", 1500, 1.5),
        ('a,b\n"0,5","1,500"\n', 1500, 1.5),
    ],
)
def test_an_ambiguous_number_is_refused_and_the_named_setting_resolves_it(text, under_point, under_comma):
    with pytest.raises(InputError, match=r"line 2, column 'b'.*ambiguous.*set decimal=,"):
        parse(text).numbers(1)
    assert parse(f"decimal=.\n{text}").numbers(1)[0] == under_point
    assert parse(f"decimal=,\n{text}").numbers(1)[0] == under_comma


@pytest.mark.parametrize("last_cell", ["y", '"7 inch"'])
def test_a_stray_quote_is_refused_at_its_line(last_cell):
    with pytest.raises(InputError, match="line 2: a cell opens a quote"):
        parse(f'a,b,note\nx,1,"5 inch\ny,2,x\nz,3,{last_cell}\n')


def test_a_cell_of_several_lines_gives_a_warning_only_if_they_look_like_rows(recwarn):
    assert parse('a,b,note\nx,1,"two, or\nmore lines" \ny,2,\n').lines == [2, 4]
    assert not recwarn
    with pytest.warns(InputWarning, match="lines 2 to 3 are read as one row"):
        parse('a,b,note\nx,1,"5 inch\ny,2,7"\n')


def test_unread_columns_with_data_are_named_in_one_warning():
    text = ",a,b,cost,empty,,note\n0,x,1,5,-,?,\n1,y,2,6,,,late\n"
    with pytest.warns(InputWarning) as said, naming_unread_columns():
        parse(text)  # One that is only recognised does not count.
        parse(text).texts(1)
        parse(text).numbers(2)
    assert [str(warning.message) for warning in said] == [
        "t.csv: the columns 'cost', no. 6, 'note' are not read"
    ]


def test_names_that_a_spreadsheet_changed_are_restored_where_that_is_unambiguous():
    known = ["007", "1.10", "2e3", "true", "01", "001", "x"]
    with pytest.warns(InputWarning) as said:
        restored = restore_names(["7", "1,1", "2.00E+03", "TRUE", "1", "x", "8"], known, "task")
    assert restored == ["007", "1.10", "2e3", "true", "1", "x", "8"]
    assert "'1' could be '01' or '001'" in str(said[1].message)
    with pytest.warns(InputWarning, match="'1' could be '1' or '01'"):
        restore_names(["1", "1"], ["1", "01"], "task", once=True)


def test_written_names_are_no_formulas_and_read_back_unchanged():
    names = ["=1+1", "-x", "'=q", "'plain", "a,b"]
    text = format_csv(["a", "b"], [(name, -1.5) for name in names])
    assert not any(line.startswith(("=", "-")) for line in text.splitlines())
    assert (parse(text).texts(0), parse(text).numbers(1)) == (names, [-1.5] * 5)
