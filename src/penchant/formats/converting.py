"""Any source that penchant knows, as a table in one of its own layouts."""

import sys
from pathlib import Path

import polars as pl

from penchant import storage
from penchant.errors import InputError
from penchant.formats import tables
from penchant.formats.starcraft import replays
from penchant.progress import showing


def convert(source: storage.PathLike, *, window: float = 1.0, progress: bool = True) -> pl.DataFrame:
    """A replay or a folder of them, with a step for each `window` seconds of play; or a table, as it is."""
    path = Path(source).expanduser()
    if path.exists() and (paths := replays.replays_in(path)):
        with showing("Reading replays", progress) as advance:
            table, summary = replays.table_of(paths, window, advance)
        if progress:
            print(summary, file=sys.stderr)
        return table
    if path.is_dir():
        raise InputError(f"{source}: this folder holds no .SC2Replay file.")
    return tables.open_table(source).table
