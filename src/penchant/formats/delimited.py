"""CSV and its relatives. Cells are read as text, so that ids stay as typed."""

import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path

import polars as pl

from penchant.errors import InputError
from penchant.log.source import Source

SEPARATORS = ",;\t|"
SAMPLE_BYTES, SAMPLE_ROWS = 1 << 20, 40
FORMULA = r"^[=+\-@\t\r]"


def read(path: Path, name: str) -> Source:
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES).decode("utf-8-sig", errors="replace")
    if not sample.strip():
        raise InputError(f"{name}: the file is empty. A log needs a header and at least one decision.")
    if "\0" in sample:
        raise InputError(f"{name}: this is not UTF-8 text. Save it as 'CSV UTF-8', or as Parquet.")
    separator, above, header = _find_header(sample, name)
    columns = [f"column {position + 1}" for position in range(len(header))]
    table = pl.read_csv(
        path,
        separator=separator,
        eol_char="\n" if "\n" in sample else "\r",
        has_header=False,
        skip_lines=above,
        schema=dict.fromkeys(columns, pl.String),
        glob=False,
    )
    filled = pl.any_horizontal(pl.col(columns).str.strip_chars() != "")
    table = table.with_row_index("line", offset=above + 1).slice(1).filter(filled)
    # A column with no header is an index that pandas or R wrote, or a stray separator.
    named = table.select(pl.col(column).alias(title) for column, title in zip(columns, header, strict=True) if title)
    return Source(named, name, lines=table["line"].to_numpy(), decimal_comma=separator == ";")


def write(table: pl.DataFrame, path: Path, separator: str) -> None:
    """Lists are written as JSON. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    for name, kind in table.schema.items():
        if kind.is_nested():
            as_json = pl.struct(pl.col(name).alias("v")).struct.json_encode().str.slice(5).str.strip_suffix("}")
            table = table.with_columns(pl.when(pl.col(name).is_not_null()).then(as_json).alias(name))
    text = pl.col(pl.String)
    risky = text.str.contains(FORMULA) & text.cast(pl.Float64, strict=False).is_null() & (text.str.len_chars() > 1)
    table.with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep()).write_csv(path, separator=separator)


def _find_header(sample: str, name: str) -> tuple[str, int, list[str]]:
    """The separator that splits the rows most evenly, the count of title lines, and the header's cells."""
    splits = {separator: _rows(sample, separator, name) for separator in SEPARATORS}

    def evenness(separator: str) -> tuple[bool, int, int]:
        widths = Counter(len(cells) for _, cells in splits[separator] if cells)
        width, count = widths.most_common(1)[0]
        return width > 1, count, width

    separator = max(SEPARATORS, key=evenness)
    width = evenness(separator)[2]
    counts = [sum(bool(cell) for cell in cells) for _, cells in splits[separator]]
    above, header = next(
        row
        for row, count in zip(splits[separator], counts, strict=True)
        if 2 * count > min(width, max(counts)) and not (row[1][0].startswith("#") and len(row[1]) != width)
    )
    for title, count in Counter(filter(None, header)).items():
        if count > 1:
            raise InputError(
                f"{name}, line {above + 1}: {count} columns are called {title!r}. "
                "The first row must give each its own name."
            )
    for line, cells in splits[separator][:-1]:
        if line > above and len(cells) > len(header):
            raise InputError(
                f"{name}, line {line + 1}: {len(cells)} cells under a header of {len(header)}. "
                f"Quote any cell that holds {separator!r}."
            )
    return separator, above, header


def _rows(sample: str, separator: str, name: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    rows, above = [], 0
    try:
        for cells in islice(reader, SAMPLE_ROWS):
            rows.append((above, [cell.strip() for cell in cells]))
            above = reader.line_num
    except csv.Error as error:
        raise InputError(f"{name}, line {above + 1}: cannot read the row ({error}). Check its quotes.") from error
    return rows
