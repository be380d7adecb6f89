"""Finding the header of a sheet or a text file, beneath whatever titles it has."""

from collections import Counter

import polars as pl

from penchant.errors import InputError
from penchant.log.source import Source

SAMPLE_ROWS = 40
Rows = list[tuple[int, list[str]]]
"""The first few rows, each with how many lines lie above it."""


def found(rows: Rows, width: int, name: str) -> tuple[int, list[str]]:
    """The first row that fills most of the usual width."""
    counts = [sum(map(bool, cells)) for _, cells in rows]
    for (above, header), count in zip(rows, counts, strict=True):
        if count and 2 * count > min(width, max(counts)) and not (header[0].startswith("#") and len(header) != width):
            for title, times in Counter(filter(None, header)).items():
                if times > 1:
                    raise InputError(
                        f"{name}, line {above + 1}: {times} columns are called {title!r}. "
                        "The first row must give each its own name."
                    )
            return above, header
    raise InputError(f"{name}: there is no header. The first row must name the columns.")


def titled(body: pl.DataFrame, header: list[str], first_line: int, name: str, decimal_comma: bool = False) -> Source:
    """Without empty rows. A column with no title is an index that pandas or R wrote, or a stray separator."""
    kept = pl.repeat(False, body.height, eager=True)
    for own in body:
        if not kept.all():
            kept |= (own.str.strip_chars() != "").fill_null(False) if own.dtype == pl.String else own.is_not_null()
    table = pl.DataFrame([own.filter(kept).alias(title) for own, title in zip(body, header, strict=False) if title])
    return Source(table, name, lines=kept.arg_true().to_numpy() + first_line, decimal_comma=decimal_comma)
