"""Excel workbooks."""

import re
import zipfile
from functools import reduce
from pathlib import Path

import polars as pl

from penchant.errors import InputError, listed
from penchant.formats import headers, limits
from penchant.log.source import Source

MOST_ROWS, CELL_BYTES = 1_048_575, 32


def read(path: Path, name: str, sheet: str | None) -> Source:
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        book = fastexcel.read_excel(path.read_bytes())

        def top(sheet: str) -> pl.DataFrame:
            return book.load_sheet(
                sheet, header_row=None, skip_rows=0, n_rows=headers.SAMPLE_ROWS, dtypes="string"
            ).to_polars()

        filled = [each for each in book.sheet_names if each == sheet or (sheet is None and top(each).height > 1)]
        if len(filled) != 1:
            raise InputError(
                f"{name}: name the sheet that holds the log with --sheet. It has {listed(book.sheet_names)}."
            )
        rows = [[(cell or "").strip() for cell in row] for row in top(filled[0]).rows()]
        above, header = headers.found(list(enumerate(rows)), max(map(len, rows), default=0), name)
        table = book.load_sheet(filled[0], header_row=None, skip_rows=above + 1, schema_sample_rows=None).to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, EOFError) as error:
        raise InputError(
            f"{name}: cannot read the workbook ({str(error).splitlines()[0]}). Save it as .xlsx."
        ) from error
    # A workbook keeps every number as a float.
    whole = [own for own in table.select(pl.col(pl.Float64)) if ((own % 1 == 0) & (own.abs() < 2**53)).all()]
    return headers.titled(table.with_columns(own.cast(pl.Int64) for own in whole), header, above + 2, name)


def write(table: pl.DataFrame, path: Path) -> None:
    from xlsxwriter import Workbook

    if table.height > MOST_ROWS:
        raise InputError(
            f"A sheet holds at most {MOST_ROWS:,} rows, and this table has {table.height:,}. Write Parquet."
        )
    with Workbook(
        path, {"nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    ) as book:
        sheet = book.add_worksheet()
        # Left to itself, xlsxwriter makes formulas and links of text that looks like them.
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        for number, row in enumerate([table.columns, *table.rows()]):
            sheet.write_row(number, 0, row)


def _check_size(path: Path) -> None:
    """A sheet is read as a full rectangle, so one far cell makes it vast."""
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(sum(part.file_size for part in archive.infolist()), path)
        for part in (part for part in archive.namelist() if "worksheets/" in part and part.endswith(".xml")):
            # A cell that is only formatted closes itself, and takes no room.
            cells = re.findall(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>', archive.read(part))
            letters = {column for column, _ in cells}
            width = max((reduce(lambda total, letter: 26 * total + letter - 64, own, 0) for own in letters), default=0)
            limits.check_unpacked(CELL_BYTES * width * max((int(row) for _, row in cells), default=0), path)
