"""Read and write tables, as people and spreadsheets save them: delimited text (CSV), or a workbook.

`parse_table` finds the header and returns a `Table`, whose methods find a column and convert it. A function
that reads tables is decorated with `@naming_unread_columns()`, which warns of every column with data that it
did not read. Where a cell could mean two things, the error names the cell.
"""

from graphsched.io.tables.headers import has_columns, header_key, header_words
from graphsched.io.tables.names import restore_names
from graphsched.io.tables.parsing import TABLE_SUFFIXES, NoHeaderError, parse_table
from graphsched.io.tables.table import NULLS, Table
from graphsched.io.tables.unread import naming_unread_columns
from graphsched.io.tables.writing import format_csv

__all__ = [
    "NULLS",
    "TABLE_SUFFIXES",
    "NoHeaderError",
    "Table",
    "format_csv",
    "has_columns",
    "header_key",
    "header_words",
    "naming_unread_columns",
    "parse_table",
    "restore_names",
]
