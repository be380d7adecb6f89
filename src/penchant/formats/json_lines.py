"""JSON Lines: an object on each line."""

import codecs
from pathlib import Path

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.log.nesting import DEEPEST, MOST_FEATURES
from penchant.log.source import Source


def read(path: Path, name: str) -> Source:
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    _check_shape(content, name)
    table = pl.read_ndjson(content, infer_schema_length=None)
    lines = [number for number, line in enumerate(content.split(b"\n"), 1) if line.strip()]
    return Source(table, name, lines=np.array(lines[: table.height]))


def _check_shape(content: bytes, name: str) -> None:
    """The reader recurses into every level, and makes a column of every key that any line has."""
    text = pl.Series([content]).cast(pl.String).str.split("\n").explode(empty_as_null=False)
    string = r'"(?:[^"\\]|\\.)*"'
    signs = np.frombuffer(text.str.replace_all(rf"{string}|[^\[\]{{}}]", "").str.join()[0].encode(), np.uint8)
    if np.cumsum(np.where(np.isin(signs, list(b"[{")), 1, -1)).max(initial=0) > DEEPEST + 1:
        raise InputError(f"{name}: its cells are nested more than {DEEPEST} deep, which is the limit. Flatten them.")
    keys = text.str.extract_all(rf"{string}\s*:?").explode(empty_as_null=False)
    if keys.filter(keys.str.ends_with(":")).n_unique() > 2 * MOST_FEATURES:
        raise InputError(f"{name}: it has far more keys than the limit of {MOST_FEATURES:,} features. Drop some.")
