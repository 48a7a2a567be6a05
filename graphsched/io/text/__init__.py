"""Read a user's file as text, whatever its encoding, and also if it is gzipped or a workbook."""

from graphsched.io.text.reading import read_text
from graphsched.io.text.workbooks import NumberCell, Sheet, Workbook

__all__ = ["NumberCell", "Sheet", "Workbook", "read_text"]
