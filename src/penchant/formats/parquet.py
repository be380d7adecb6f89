"""Parquet files, and folders of them."""

import math
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.formats import limits
from penchant.log import cells
from penchant.log.source import Source

HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"


def read(path: Path, name: str) -> Source:
    """A file, or all those in a folder."""
    return Source(pl.concat([part.table for part in parts_of(path, name)], how="diagonal_relaxed").collect(), name)


class Part(NamedTuple):
    table: pl.LazyFrame
    rows: int


def parts_of(path: Path, name: str) -> list[Part]:
    """A folder named `column=value` gives that column to the files in it, as Spark and Hive write them."""
    if not path.is_dir():
        return [part_in(path)]
    found = (each.relative_to(path) for each in sorted(path.rglob("*.parquet")) if each.is_file())
    files = [each for each in found if not any(step.startswith((".", "_")) and "=" not in step for step in each.parts)]
    if not files:
        raise InputError(f"{name}: this folder holds no Parquet files, replays or dataset that penchant knows.")
    steps = [
        {unquote(key): unquote(value) for key, _, value in (step.partition("=") for step in each.parts[:-1]) if value}
        for each in files
    ]
    keys = pl.DataFrame(steps, infer_schema_length=None).select(pl.all().replace(HIVE_GAP, None))
    columns = [cells.ids(Source(keys, lines=np.zeros(0)), key) for key in keys.columns]
    parts = []
    for place, file in enumerate(files):
        table, rows = part_in(path / file)
        added = (
            pl.lit(own[place], own.dtype).alias(own.name) for own in columns if own.name not in table.collect_schema()
        )
        parts.append(Part(table.with_columns(added), rows))
    return parts


def part_in(path: Path, columns: list[str] | None = None) -> Part:
    lazy = pl.scan_parquet(path.resolve(), glob=False).select(columns or pl.exclude(r"^__index_level_\d+__$"))
    # A column that never varies packs to almost nothing, so a cell is counted as a single byte.
    width = sum(math.prod(getattr(kind, "shape", ())) for kind in lazy.collect_schema().dtypes())
    limits.check_unpacked((rows := lazy.select(pl.len()).collect().item()) * width, path)
    return Part(lazy, rows)
