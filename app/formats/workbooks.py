"""The sheets of an xlsx workbook as CSV, so that they take the same way as any table."""

import re
import zipfile
from collections.abc import Iterator

import fastexcel
import polars as pl

from app.formats.errors import TooLargeError, UnreadableError

MAX_SHEET_CELLS = 20_000_000  # the reader holds the whole rectangle, however few of its cells are filled
_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d+)""")


def sheets(archive: zipfile.ZipFile, content: bytes) -> Iterator[tuple[str, bytes]]:
    if sum(_extent(archive.read(entry)) for entry in archive.infolist()) > MAX_SHEET_CELLS:
        raise TooLargeError(f"The workbook spans more than {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
    try:
        workbook = fastexcel.read_excel(content)
        for name in workbook.sheet_names:
            sheet = pl.DataFrame(workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
            if not sheet.is_empty():
                yield name, sheet.write_csv(include_header=False).encode()
    except fastexcel.FastExcelError as error:
        raise UnreadableError("The workbook is damaged. Save it again, or as CSV.") from error


def _extent(xml: bytes) -> int:
    rows, letters = 0, b""
    for cell in _CELL.finditer(xml):
        column, row = cell.groups()
        rows = max(rows, int(row[:12]))
        if (len(column), column) > (len(letters), letters):
            letters = column
    return rows * sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters.upper()[:6])))
