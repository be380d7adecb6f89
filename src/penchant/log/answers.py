"""The action column of a steps log: a label, a list of labels, amounts, or a label for each of several parts."""

from dataclasses import replace
from itertools import count, takewhile

import polars as pl

from penchant.errors import InputError
from penchant.log import cells
from penchant.log.roles import Roles, find
from penchant.log.source import Source

BLANKS = ["NA", "NaN", "nan", "#N/A"]
LISTED, FRACTION, ZERO_LED = r"^\[(.|\s)*\]$", r"^[-+]?(\d+[.,]\d*|[.,]\d+|\d+[eE]-?\d+)([eE][-+]?\d+)?$", r"^0\d"
MOST_AT_ONCE = 1_000


def gathered(source: Source, action: str | None) -> Source:
    """An action whose parts lie in several columns, or in JSON text, as one column of records."""
    columns, name = source.table.columns, action or "action"
    if column := find(name, columns):
        text = source.table[column]
        if text.dtype != pl.String or not text.str.contains(r'^\{"[^{}]*\}$').all() or not text.count():
            return source
        try:
            return replace(source, table=source.table.with_columns(text.str.json_decode(infer_schema_length=None)))
        except pl.exceptions.PolarsError:
            return source
    named = [find(each, columns) for each in name.split(",")]
    if None in named and name == "action" and not find("chosen", columns):
        named = [*takewhile(bool, (find(f"action_{place}", columns) for place in count()))]
    if None in named or not named:
        return source
    parts = pl.struct(pl.col(each).alias(each.removeprefix("action_")) for each in filter(None, named))
    return replace(source, table=source.table.with_columns(parts.alias(name)).drop(filter(None, named)))


def with_kind(source: Source, roles: Roles) -> Roles:
    """Unless it is declared, the kind of action is told from the cells."""
    column = roles.parts["action"]
    taken = source.table[column]
    if any(roles.switches.values()):
        return roles
    if taken.dtype == pl.Struct:
        whole = not any(_has_fractions(_text(own)) for own in taken.struct.unnest())
        return replace(roles, compound=whole, continuous=not whole)
    if taken.dtype.is_nested() or (taken.dtype == pl.String and taken.str.strip_chars().str.contains(LISTED).any()):
        listed = lists(source, column, exact=True)
        items = listed.explode(empty_as_null=False, keep_nulls=False)
        even = listed.list.len().drop_nulls().n_unique() == 1
        fractional = _has_fractions(items) or (even and items.str.contains(FRACTION).any() and _mostly_numbers(items))
        return replace(roles, continuous=bool(fractional), several=not fractional)
    return replace(roles, continuous=(taken.dtype.is_float() or source.untyped) and _has_fractions(_text(taken)))


def labels(source: Source, column: str) -> pl.Series:
    taken = cells.tidied(source, column)
    if source.untyped and taken.dtype == pl.String:
        taken = taken.replace(BLANKS, None)
        values = taken.str.replace(",", ".").cast(pl.Float64, strict=False)
        if values.count() == taken.count() and not taken.str.contains(ZERO_LED).any():
            taken = values
    if taken.dtype.is_float():
        source.refuse_any((taken != taken.round()) | taken.is_infinite(), column, "An action here must be a label.")
        return taken.cast(pl.Int64, strict=False)
    return taken


def lists(source: Source, column: str | None, exact: bool = False) -> pl.Series:
    """Each cell as a list of text. In text, items are separated by commas, semicolons or bars.

    Unless `exact`, 1.0 is spelled 1.
    """
    kind = pl.List(pl.String)
    if column is None or source.table[column].count() == 0:
        return pl.repeat(None, source.table.height, dtype=kind, eager=True)
    listed = source.table[column]
    if not isinstance(listed.dtype, pl.List | pl.Array):
        text = cells.as_text(cells.tidied(source, column))
        text = text.replace(BLANKS, None) if source.untyped else text
        # NumPy prints its arrays with nothing but spaces between the items.
        text = text.str.replace_all(r"""(['"]) +(['"])""", "$1,$2")
        spaced = text.str.contains(r"^\[[-+\d.e\s]*\]$").fill_null(False)
        listed = text.zip_with(~spaced, text.str.replace_all(r"\s", ",")).str.extract_all(r'\s*"[^"]*"\s*|[^,;|\[\]]+')
    inner = listed.dtype.inner  # type: ignore[attr-defined]
    if inner.is_nested():
        source.refuse_any(listed.is_not_null(), column, "Each item of a list must be one value.")
    item = pl.element().str.strip_chars(" '\"")
    item = item.str.strip_suffix(".0") if inner.is_float() and not exact else item
    return listed.cast(kind).list.eval(item.filter(item.ne_missing("") if exact else item != ""))


def parts(source: Source, column: str) -> Source:
    """A column for each dimension of an action: its named fields, the places of its list, or itself."""
    taken = source.table[column]
    if taken.dtype == pl.Struct:
        return replace(source, table=taken.struct.unnest())
    if not isinstance(taken.dtype, pl.List | pl.Array):
        if taken.dtype != pl.String or not taken.str.strip_chars().str.contains(LISTED).any():
            return replace(source, table=taken.to_frame("action"))
        taken = lists(source, column, exact=True)
    lengths = (taken := taken.cast(pl.List(taken.dtype.inner))).list.len()  # type: ignore[attr-defined]
    usual = lengths.drop_nulls().mode().min() or 0
    source.refuse_any(
        lengths != usual, column, f"Every action must have the same number of parts, and most have {usual!s}."
    )
    refuse_too_many(source, column, int(usual))  # type: ignore[arg-type]
    return replace(source, table=pl.DataFrame({str(place): taken.list.get(place) for place in range(int(usual))}))  # type: ignore[arg-type]


def compound(source: Source, column: str) -> pl.Series:
    """Each step's labels as `part=label`, in a list."""
    each = parts(source, column)
    named = [(f"{name}=" + cells.as_text(labels(each, name))).alias(name) for name in each.table.columns]
    if not named:
        return lists(source, None)
    return pl.select(
        pl.when(pl.all_horizontal(own.is_not_null() for own in named)).then(pl.concat_list(named))
    ).to_series()


def item_type(source: Source, column: str, items: pl.Series) -> pl.DataType:
    """The type that the labels in a column of lists came in. In text, they are whole numbers if all look so."""
    kind = source.table[column].dtype
    kind = kind.inner if isinstance(kind, pl.List | pl.Array) else kind  # type: ignore[assignment]
    whole = items.cast(pl.Int64, strict=False).cast(pl.String).equals(items)
    return pl.Int64() if whole and (kind.is_float() or not source.table[column].dtype.is_nested()) else kind


def refuse_too_many(source: Source, column: str, count: int) -> None:
    if count > MOST_AT_ONCE:
        raise InputError(
            f"{source.name}: column {column!r} has {count:,} actions or parts of one, where the limit is "
            f"{MOST_AT_ONCE:,}. Group them into classes."
        )


def _text(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.strip_chars().replace(["", *BLANKS], None).drop_nulls()


def _mostly_numbers(text: pl.Series) -> bool:
    return 2 * text.str.replace(",", ".").cast(pl.Float64, strict=False).count() > text.count()


def _has_fractions(text: pl.Series) -> bool:
    """A stray word does not make amounts into labels. It is refused when they are read."""
    values = text.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
    return bool((values != values.round()).any()) and _mostly_numbers(text)
