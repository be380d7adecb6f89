"""CSV and its relatives. Cells are read as text, so that ids stay as typed."""

import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path

import polars as pl

from penchant.errors import InputError
from penchant.formats import headers
from penchant.log.source import Source

SEPARATORS = ",;\t|"
SAMPLE_BYTES = 1 << 20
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
    return headers.titled(table.slice(1), header, above + 2, name, decimal_comma=separator == ";")


def flat(table: pl.LazyFrame) -> pl.LazyFrame:
    """Lists and records as JSON."""
    for name, kind in table.collect_schema().items():
        if kind.is_nested():
            as_json = pl.struct(pl.col(name).alias("v")).struct.json_encode().str.slice(5).str.strip_suffix("}")
            table = table.with_columns(pl.when(pl.col(name).is_not_null()).then(as_json).alias(name))
    return table


def safe(table: pl.LazyFrame) -> pl.LazyFrame:
    """Flat, and with an apostrophe before any text or header that a spreadsheet would run as a formula."""

    def guarded(text: pl.Expr) -> pl.Expr:
        risky = text.str.contains(FORMULA) & text.cast(pl.Float64, strict=False).is_null() & (text.str.len_chars() > 1)
        return pl.when(risky).then("'" + text).otherwise(text)

    names = table.collect_schema().names()
    titles = pl.select(guarded(pl.lit(pl.Series(names, dtype=pl.String)))).to_series()
    return (
        flat(table).with_columns(guarded(pl.col(pl.String)).name.keep()).rename(dict(zip(names, titles, strict=True)))
    )


def _find_header(sample: str, name: str) -> tuple[str, int, list[str]]:
    """The separator that splits the rows most evenly, the count of title lines, and the header's cells."""
    splits = {separator: _rows(sample, separator, name) for separator in SEPARATORS}

    def evenness(separator: str) -> tuple[bool, int, int]:
        widths = Counter(len(cells) for _, cells in splits[separator] if cells)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        return width > 1, count, width

    separator = max(SEPARATORS, key=evenness)
    above, header = headers.found(splits[separator], evenness(separator)[2], name)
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
        for cells in islice(reader, headers.SAMPLE_ROWS):
            rows.append((above, [cell.strip() for cell in cells]))
            above = reader.line_num
    except csv.Error as error:
        raise InputError(f"{name}, line {above + 1}: cannot read the row ({error}). Check its quotes.") from error
    return rows
