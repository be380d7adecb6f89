"""Parquet files, and folders of them."""

import math
from pathlib import Path

import polars as pl

from penchant.errors import InputError
from penchant.formats import limits
from penchant.log.source import Source


def read(path: Path, name: str) -> Source:
    return Source(table_in(path).drop(pl.selectors.matches(r"^__index_level_\d+__$")), name)


def table_in(path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    lazy = pl.scan_parquet(path, glob=False).select(columns or pl.all())
    # A column that never varies packs to almost nothing, so a cell is counted as a single byte.
    cells = sum(math.prod(getattr(kind, "shape", ())) for kind in lazy.collect_schema().dtypes())
    limits.check_unpacked(lazy.select(pl.len()).collect().item() * cells, path)
    return lazy.collect()


def read_folder(path: Path, name: str) -> Source:
    if not (
        parts := sorted(
            each for each in path.rglob("*.parquet") if each.is_file() and not each.name.startswith((".", "_"))
        )
    ):
        raise InputError(f"{name}: this folder holds no Parquet files, replays or dataset that penchant knows.")
    return Source(pl.concat([read(part, name).table for part in parts], how="diagonal_relaxed"), name)
