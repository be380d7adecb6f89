"""Reading the action column of a steps log: one label in each cell, or a list of them."""

import polars as pl

from penchant.log import cells
from penchant.log.source import Source

BLANKS = ["NA", "NaN", "nan", "#N/A"]
LISTED = r"^\[.*\]$"


def holds_lists(source: Source, column: str) -> bool:
    taken = source.table[column]
    return taken.dtype.is_nested() or (
        taken.dtype == pl.String and bool(taken.str.strip_chars().str.contains(LISTED).any())
    )


def labels(source: Source, column: str) -> pl.Series:
    taken = cells.tidied(source, column)
    if source.untyped:
        taken = taken.replace(BLANKS, None)
        values = taken.str.replace(",", ".").cast(pl.Float64, strict=False)
        if values.count() == taken.count() and not taken.str.contains(r"^0\d").any():
            taken = values
    if taken.dtype.is_float():
        fractional = (taken != taken.round()) | taken.is_infinite()
        source.refuse_any(fractional, column, "Continuous actions are not supported. Bin them into labels.")
        return taken.cast(pl.Int64, strict=False)
    return taken


def lists(source: Source, column: str | None) -> pl.Series:
    """Each cell as a list of text. In text, items are separated by commas, semicolons or bars."""
    kind = pl.List(pl.String)
    if column is None or source.table[column].count() == 0:
        return pl.repeat(None, source.table.height, dtype=kind, eager=True)
    listed = source.table[column]
    if not isinstance(listed.dtype, pl.List | pl.Array):
        text = cells.as_text(cells.tidied(source, column))
        text = text.replace(BLANKS, None) if source.untyped else text
        # NumPy prints its arrays with nothing but spaces between the items.
        text = text.str.replace_all(r"""(['"]) +(['"])""", "$1,$2")
        text = text.zip_with(
            ~text.str.contains(r"^\[[-+\d.e\s]*\]$").fill_null(False), text.str.replace_all(r"\s", ",")
        )
        listed = text.str.extract_all(r'\s*"[^"]*"\s*|[^,;|\[\]]+')
    inner = listed.dtype.inner  # type: ignore[attr-defined]
    if inner.is_nested():
        source.refuse_any(listed.is_not_null(), column, "Each item of a list must be one value.")
    item = pl.element().str.strip_chars(" '\"")
    item = item.str.strip_suffix(".0") if inner.is_float() else item
    return listed.cast(kind).list.eval(item.filter(item != ""))


def item_type(source: Source, column: str, items: pl.Series) -> pl.DataType:
    """The type that the labels in a column of lists came in. In text, they are whole numbers if all look so."""
    kind = source.table[column].dtype
    kind = kind.inner if isinstance(kind, pl.List | pl.Array) else kind  # type: ignore[assignment]
    whole = items.cast(pl.Int64, strict=False).cast(pl.String).equals(items)
    return pl.Int64() if whole and (kind.is_float() or not source.table[column].dtype.is_nested()) else kind
