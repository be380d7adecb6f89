"""Reading a column's cells as numbers, flags, times or labels."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.log.source import Source

GAPS = ("", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "nat", ".")
FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
CLOCKS = ("", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p")
FEW_VALUES = 12


def tidied(source: Source, column: str) -> pl.Series:
    """A column with every kind of blank as null, and text without its surrounding spaces."""
    cells = source.table[column]
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        raise InputError(
            f"{source.name}: column {column!r} holds lists or objects, where each cell must be one value. "
            "Split it into columns, or leave it out with --ignore."
        )
    if isinstance(cells.dtype, pl.Categorical | pl.Enum):
        cells = cells.cast(pl.String)
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars()
        return cells.replace("", None) if cells.str.len_bytes().min() == 0 else cells
    return cells.fill_nan(None) if cells.dtype.is_float() else cells


def numbers(source: Source, column: str, remedy: str = "It must be a number.") -> pl.Series:
    """A column that must hold finite numbers, flags or times, as floats."""
    cells = tidied(source, column)
    values = _parsed(cells, source, column) if cells.dtype == pl.String else as_floats(cells)
    if cells.dtype == pl.String:
        source.refuse_any(_words(cells, values), column, remedy)
    return _finite(values, source, column)


def flags(source: Source, column: str) -> pl.Series:
    remedy = "It must be 0 or 1, true or false, or yes or no."
    values = numbers(source, column, remedy)
    source.refuse_any((values != 0) & (values != 1), column, remedy)
    return values


def feature(source: Source, column: str, categorical: bool) -> pl.Series:
    """A feature as floats or, if it is made of categories, as text."""
    cells = tidied(source, column)
    if categorical or cells.dtype == pl.Binary:
        return as_text(cells)
    if cells.dtype != pl.String:
        return _finite(as_floats(cells), source, column)
    if _only_words(cells.head(100)) and _only_words(cells.unique()):
        return cells
    values = _parsed(cells, source, column)
    words, count = _words(cells, values), values.count()
    if not words.any():
        return _finite(values, source, column) if source.untyped else cells
    measured = values.n_unique() > FEW_VALUES or (values != values.round()).any()
    if (measured and words.sum() < count) or (source.untyped and words.sum() < max(count / 20, min(count / 2, 2))):
        remedy = (
            f"The rest of it is numbers. Correct or blank the cell, or pass --categorical {column!r} if they are codes."
        )
        source.refuse_any(words, column, remedy)
    if source.untyped:
        dressed = cells.str.contains(r"^[-+(]?\s*[$€£¥]?\s*-?\d[\d.,' \u00a0\u202f]*\s*[$€£¥%)]?$") & words
        if dressed.sum() + count == cells.count():
            remedy = (
                f"Write plain numbers, without symbols or separators, or pass --categorical {column!r} if they "
                "are codes."
            )
            source.refuse_any(dressed, column, remedy)
    return cells


def ids(source: Source, column: str) -> pl.Series:
    """Ids as typed. Text becomes whole numbers only where that changes no character."""
    cells = tidied(source, column)
    if source.untyped and cells.dtype == pl.String:
        whole = cells.cast(pl.Int64, strict=False)
        return whole if whole.count() == cells.count() and whole.cast(pl.String).equals(cells) else cells
    return cells


def as_floats(cells: pl.Series) -> pl.Series:
    """Times become seconds."""
    if isinstance(cells.dtype, pl.Duration):
        return cells.dt.total_microseconds() / 1e6
    if cells.dtype == pl.Time:
        return cells.to_physical() / 1e9
    if cells.dtype.is_temporal():
        return cells.dt.epoch("us") / 1e6
    return cells.cast(pl.Float64)


def as_text(cells: pl.Series) -> pl.Series:
    """One spelling for each label, so that 1, 1.0 and "1" name the same thing."""
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def one_label(value: Any) -> str:
    """`as_text` for a single Python value. A gap is the empty label."""
    if isinstance(value, str):
        return value.strip()
    if type(value) is int or isinstance(value, np.integer):
        return str(value)
    return "" if is_gap(value) else _spelled(value.item() if isinstance(value, np.generic) else value)


@lru_cache(maxsize=4096, typed=True)
def _spelled(value: Any) -> str:
    return str(as_text(pl.Series([value]))[0])


def is_gap(value: Any) -> bool:
    """None, or anything not plainly equal to itself: NaN, and pandas' NA and NaT."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def one_number(value: Any) -> float:
    """`numbers` for a single Python value."""
    if is_gap(value):
        return np.nan
    if isinstance(value, date | datetime | timedelta):
        zoned = value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value
        return float(as_floats(pl.Series([zoned]))[0])
    if isinstance(value, str):
        number = numbers(Source(pl.DataFrame({"value": [value]})), "value")[0]
        return np.nan if number is None else float(number)
    return float(value)


def factorised(cells: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct values in order, and each cell's position among them. There must be no nulls."""
    distinct = cells.unique().sort()
    if cells.dtype == pl.String:
        return distinct, cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).to_numpy()
    if (
        cells.dtype.is_integer()
        and cells.dtype != pl.Int128
        and len(cells)
        and distinct[-1] - distinct[0] < 4 * len(cells)
    ):
        places = np.zeros(distinct[-1] - distinct[0] + 1, np.int32)
        places[_offsets(distinct, distinct[0])] = np.arange(len(distinct))
        return distinct, places[_offsets(cells, distinct[0])]
    return distinct, np.searchsorted(distinct.to_numpy(), cells.to_numpy()).astype(np.int32)


def _offsets(whole: pl.Series, least: int) -> np.ndarray:
    """The subtraction wraps round as the cast does, so the result is right for any integer type."""
    return whole.to_numpy().astype(np.int64) - np.array(least % 2**64, np.uint64).astype(np.int64)


def ranks(cells: pl.Series, source: Source, column: str, any_text: bool) -> np.ndarray:
    """Each cell's place in time: by number, by timestamp or, for other text, in natural order."""
    source.refuse_any(cells.is_null(), column, "Fill it in, or remove the row.")
    if cells.dtype != pl.String:
        if cells.dtype.is_float():
            _finite(cells, source, column)
        return factorised(cells)[1]
    values = _parsed(cells, source, column)
    if not values.has_nulls():
        whole = cells.cast(pl.Int64, strict=False)
        return factorised(_finite(values, source, column) if whole.has_nulls() else whole)[1]
    distinct, position = factorised(cells)
    if not any_text and distinct.str.replace_all(r"\d+", "0").n_unique() > 1:
        source.refuse_any(values.is_null(), column, "It must be a number or a timestamp such as 2024-03-31 17:05.")
    keys = [
        [int(run) if i % 2 else run for i, run in enumerate(re.split(r"(\d+)", text.casefold()))] for text in distinct
    ]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))[position]


def _parsed(text: pl.Series, source: Source, column: str) -> pl.Series:
    """Text as floats, with null for whatever is not a number, a flag or a time."""
    digits = text
    if (text.str.len_bytes() != text.str.len_chars()).any():
        digits = text.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    if source.decimal_comma:
        grouped = digits.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$")
        if not (digits.str.contains(".", literal=True) & ~grouped).any():
            source.refuse_any(
                grouped, column, "The point may mark thousands or decimals. Save without thousands separators."
            )
        digits = digits.str.replace(",", ".", literal=True)
    values = digits.cast(pl.Float64, strict=False).fill_nan(None)
    if values.count() == text.count():
        return values
    if values.count() == 0 and (times := _times(text, source, column)) is not None:
        return as_floats(times)
    return values.fill_null(text.str.to_lowercase().replace_strict(FLAGS, default=None, return_dtype=pl.Float64))


def _times(text: pl.Series, source: Source, column: str) -> pl.Series | None:
    if text.str.contains(r"^\d{4}[-/]\d\d?[-/]\d").any():
        try:
            return text.str.to_datetime(time_zone="UTC", strict=False)
        except pl.exceptions.PolarsError:
            return None
    dated = text.str.contains(r"^\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?( |$)")
    if not dated.any():
        return None
    slashed = text.str.replace(r"^(\d+)[-.](\d+)[-.]", "$1/$2/")
    year = "%Y" if slashed.str.contains(r"/\d{4}").any() else "%y"
    readings = [
        pl.select(
            pl.coalesce(slashed.str.to_datetime(f"{day}/{year}{clock}", strict=False) for clock in CLOCKS)
        ).to_series()
        for day in ("%d/%m", "%m/%d")
    ]
    whole = [reading for reading in readings if reading.count() == dated.sum()]
    if not whole or (len(whole) == 2 and not whole[0].equals(whole[1])):
        source.refuse_any(dated, column, "Its days and months cannot be told apart. Write dates as 2024-03-31.")
    return whole[0]


def _words(text: pl.Series, values: pl.Series) -> pl.Series:
    unread = values.is_null() & text.is_not_null()
    return unread & ~text.str.to_lowercase().is_in(GAPS) if unread.any() else unread


def _only_words(text: pl.Series) -> bool:
    text = text.drop_nulls()
    return not text.str.contains(r"\d").any() and not text.str.to_lowercase().is_in(list(FLAGS)).any()


def _finite(values: pl.Series, source: Source, column: str) -> pl.Series:
    source.refuse_any(values.is_infinite(), column, "Replace infinities with a finite number, or blank the cell.")
    return values
