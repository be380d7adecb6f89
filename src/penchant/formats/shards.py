"""A Parquet log that is too large for memory, dealt by person into shards that each fit."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from penchant import storage
from penchant.errors import InputError
from penchant.formats import files, parquet
from penchant.log.roles import Roles, find
from penchant.log.source import Source
from penchant.progress import Advance, silent
from penchant.workers import Spread

SHARD_BYTES, FEWEST_SHARDS = 100_000_000, 5
"""A log that would fill fewer shards is read whole."""
MOST_FILES = 200
"""Every shard has rows in every slice's file. With more than this, neighbours are merged in a second pass."""
ROW, SHARD, ROW_OVERHEAD = "(row of the log)", "(shard)", 32


@dataclass(frozen=True)
class Shards:
    name: str
    roles: Roles
    folder: Path
    paths: tuple[list[Path], ...]
    """For each bundle of shards: the files that hold its rows."""
    bundle: int
    numbers: tuple[int, ...]
    """Of the shards that have anyone."""
    person: str

    def people(self, shard: int) -> int:
        return self._scanned(shard).select(pl.col(self.person).n_unique()).collect().item()

    def source(self, shard: int) -> Source:
        """Its rows in the log's order. Errors name a row by its place in the whole log."""
        with files.reading(os.fspath(self.folder)):
            table = self._scanned(shard).collect().rechunk()
        return Source(table.drop(ROW), self.name, origins=table[ROW].to_numpy())

    def _scanned(self, shard: int) -> pl.LazyFrame:
        return _between(self.paths[shard // self.bundle], shard, shard + 1).drop(SHARD)


@contextmanager
def sharded(
    log: object,
    keywords: Mapping[str, Any],
    spread: Spread,
    advance: Advance,
    scratch: storage.PathLike | None = None,
    owner: Path | None = None,
) -> Iterator[Shards | None]:
    """None for a log that is small, that is not Parquet, or that is one person's.

    The folder of a run that was killed is reused by the next with the same `owner`.
    """
    if not isinstance(log, str | os.PathLike) or not files.is_parquet(path := Path(log).expanduser()):
        yield None
        return
    name, roles = os.fspath(log), Roles.from_keywords(keywords)
    with files.reading(name):
        parts = parquet.parts_of(path, name)
        largest = max(parts, key=lambda part: part.rows)
        top, rows = largest.table.head(100).collect(), sum(part.rows for part in parts)
        # Every number is worked on as 8 bytes, however it is stored.
        slice_rows = math.ceil(
            SHARD_BYTES / (max(top.estimated_size() / max(top.height, 1), 8 * top.width) + ROW_OVERHEAD)
        )
    columns = [column for column in top.columns if not find(column, roles.ignore)]
    person = find(roles.parts.get("person", "person"), columns) or find("person", columns)
    if rows < FEWEST_SHARDS * slice_rows or person is None or top[person].dtype.is_nested():
        yield None
        return
    with _working_folder(scratch, owner) as folder:
        with files.reading(name):
            empty = pl.concat([part.table.clear() for part in parts], how="diagonal_relaxed").collect()
        count, slices = math.ceil(rows / slice_rows), list(_slices(parts, slice_rows))
        bundle = count if count <= MOST_FILES else math.isqrt(count)
        dealt = [folder / f"dealt-{place}.parquet" for place in range(len(slices))]

        def deal(job: tuple[int, tuple[int, list[pl.LazyFrame]]], advance: Advance) -> list[int]:
            place, (start, pieces) = job
            with files.reading(name):
                table = pl.concat([empty, *(piece.collect() for piece in pieces)], how="diagonal_relaxed")
            ids = table[person] if table[person].dtype.is_numeric() else table[person].cast(pl.String).str.strip_chars()
            table = table.with_columns(
                pl.Series(ROW, start + np.arange(table.height)), (ids.hash(0) % count).cast(pl.UInt32).alias(SHARD)
            )
            _write(table, dealt[place], count if bundle == count else bundle)
            advance(table.height / rows)
            return table[SHARD].unique().to_list()

        numbers = {shard for own in spread(deal, list(enumerate(slices)), advance) for shard in own}
        held = (dealt,) if bundle == count else _merged(dealt, count, bundle, spread)
        yield Shards(name, roles, folder, held, bundle, tuple(sorted(numbers)), person)


def _merged(dealt: list[Path], count: int, bundle: int, spread: Spread) -> tuple[list[Path], ...]:
    """A file for each bundle of shards and each bundle of slices, which is again about the size of a shard."""

    def merge(job: tuple[int, int], _: Advance) -> Path:
        shard, place = job
        table = _between(dealt[place : place + bundle], shard, shard + bundle).collect()
        _write(table, path := dealt[0].with_name(f"merged-{shard}-{place}.parquet"), bundle)
        return path

    starts = range(0, count, bundle)
    paths = iter(spread(merge, list(product(starts, starts)), silent))
    for path in dealt:
        path.unlink()
    return tuple([next(paths) for _ in starts] for _ in starts)


def _write(table: pl.DataFrame, path: Path, groups: int) -> None:
    with storage.replacing(path) as draft:
        size = max(1_000, table.height // groups)
        table.sort(SHARD, maintain_order=True).write_parquet(draft, compression="lz4", row_group_size=size)


def _between(paths: list[Path], first: int, end: int) -> pl.LazyFrame:
    return pl.scan_parquet(paths, glob=False).filter(pl.col(SHARD) >= first, pl.col(SHARD) < end)


def _slices(parts: list[parquet.Part], size: int) -> Iterator[tuple[int, list[pl.LazyFrame]]]:
    """The first row of each run of `size` rows, and its pieces of the files."""
    rows = np.array([part.rows for part in parts])
    ends = np.cumsum(rows)
    for start in range(0, ends[-1], size):
        touched = np.flatnonzero((ends > start) & (ends - rows < start + size))
        firsts = (start - (ends - rows)[touched]).tolist()
        yield (
            start,
            [
                parts[at].table.slice(max(first, 0), size + min(first, 0))
                for at, first in zip(touched, firsts, strict=True)
            ],
        )


@contextmanager
def _working_folder(scratch: storage.PathLike | None, owner: Path | None) -> Iterator[Path]:
    within = Path(tempfile.gettempdir() if scratch is None else scratch).expanduser().resolve()
    try:
        if owner is not None and within == owner.parent:
            shutil.rmtree(folder := within / f".penchant-{owner.name}", ignore_errors=True)
            folder.mkdir(mode=0o700)
        else:
            folder = Path(tempfile.mkdtemp(prefix=".penchant-", dir=within))
    except OSError as error:
        raise InputError(f"{within}: cannot make a working folder here ({error.strerror}). Give --scratch.") from error
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
