"""JSON Lines, with an object on each line, or one JSON array of objects."""

import codecs
import json
import re
from pathlib import Path

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.log.nesting import DEEPEST, MOST_FEATURES
from penchant.log.source import Source

FEW_KEYS = 1_000
STRING = r'"(?:[^"\\]|\\.)*"'


def read(path: Path, name: str) -> Source:
    lines = pl.Series(path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines(), dtype=pl.Binary).cast(pl.String)
    _check_shape(_unlike_the_first(lines), name)
    # Python writes a gap as NaN, which JSON does not have.
    if len(gappy := lines.str.contains("NaN", literal=True).arg_true()):
        lines = lines.scatter(
            gappy, [re.sub(rf"({STRING})|NaN", lambda found: found[1] or "null", lines[at]) for at in gappy]
        )
    content, filled = lines.str.join("\n")[0].encode(), lines.str.strip_chars() != ""
    if content.lstrip().startswith(b"["):
        return Source(pl.read_json(content, infer_schema_length=None), name)
    try:
        return Source(pl.read_ndjson(content, infer_schema_length=None), name, lines=filled.arg_true().to_numpy() + 1)
    except pl.exceptions.PolarsError:
        for place in filled.arg_true():
            try:
                json.dumps({**json.loads(lines[place])}, allow_nan=False)
            except (ValueError, TypeError) as error:
                raise InputError(f"{name}, line {place + 1}: this is not a JSON object ({error}).") from error
        raise


def _unlike_the_first(lines: pl.Series) -> pl.Series:
    """The first line, and any that could nest deeper than a flat record or have other keys. Most have neither."""
    keys = set(lines.head(1).str.extract_all(rf"{STRING}:").explode(empty_as_null=False).drop_nulls())
    if not 0 < len(keys) <= FEW_KEYS:
        return lines
    alike = (
        lines.str.starts_with("{")
        & lines.str.ends_with("}")
        & (lines.str.count_matches(":", literal=True) == len(keys))
    )
    alike &= lines.str.extract_many(["{", "["]).list.len() == 1
    alike &= lines.str.extract_many(list(keys)).list.n_unique() == len(keys)
    return lines.filter(~alike.fill_null(False).scatter(0, False))


def _check_shape(lines: pl.Series, name: str) -> None:
    """The reader recurses into every level, and makes a column of every key that any line has."""
    signs = np.frombuffer(lines.str.replace_all(rf"{STRING}|[^\[\]{{}}]", "").str.join()[0].encode(), np.uint8)
    if np.cumsum(np.where(np.isin(signs, list(b"[{")), 1, -1)).max(initial=0) > DEEPEST + 2:
        raise InputError(f"{name}: its cells are nested more than {DEEPEST} deep, which is the limit. Flatten them.")
    keys = lines.str.extract_all(rf"{STRING}\s*:?").explode(empty_as_null=False)
    if keys.filter(keys.str.ends_with(":")).n_unique() > 2 * MOST_FEATURES:
        raise InputError(f"{name}: it has far more keys than the limit of {MOST_FEATURES:,} features. Drop some.")
