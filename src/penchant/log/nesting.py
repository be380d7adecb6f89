"""Features that come as lists or records, as plain columns: `position` becomes `position_0`, `position_1` and so on."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.log.source import Source

DEEPEST, MOST_FEATURES = 8, 5_000


def spread(source: Source, kept: Collection[str]) -> Source:
    """All but the `kept` columns. A list whose length varies stays a list, and is refused if it is used."""
    columns = source.table.get_columns()
    for _ in range(DEEPEST + 1):
        inner = [None if column.name in kept else _items(column, source) for column in columns]
        if all(own is None for own in inner):
            return replace(source, table=pl.DataFrame(columns))
        columns = [
            each for column, own in zip(columns, inner, strict=True) for each in ([column] if own is None else own)
        ]
        refuse_too_many(len(columns) - len(kept), source)
        if len({column.name for column in columns}) < len(columns):
            raise InputError(
                f"{source.name}: spreading its lists into columns would repeat a column's name. Rename one."
            )
    raise InputError(f"{source.name}: its cells are nested more than {DEEPEST} deep, which is the limit. Flatten them.")


def refuse_too_many(features: int, source: Source) -> None:
    if features > MOST_FEATURES:
        raise InputError(f"{source.name}: {features:,} features, where the limit is {MOST_FEATURES:,}. Drop some.")


def flattened(row: Mapping[Any, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    """`spread` for one dict. The lists and records stay too, under their own names."""
    flat = {}
    for key, value in row.items():
        flat[f"{prefix}{key}"] = value
        listed = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim)
        if depth < DEEPEST and (isinstance(value, Mapping) or (listed and len(value) <= MOST_FEATURES)):
            flat = flattened(dict(enumerate(value)) if listed else value, f"{prefix}{key}_", depth + 1) | flat
    return flat


def _items(column: pl.Series, source: Source) -> list[pl.Series] | None:
    if column.dtype == pl.Struct:
        return [own.alias(f"{column.name}_{own.name}") for own in column.struct.unnest()]
    if not isinstance(column.dtype, pl.List | pl.Array):
        return None
    lists = column.cast(pl.List(column.dtype.inner))
    if len(lengths := lists.list.len().drop_nulls().unique()) != 1:
        return None
    refuse_too_many(lengths[0], source)
    return [lists.list.get(place).alias(f"{column.name}_{place}") for place in range(lengths[0])]
