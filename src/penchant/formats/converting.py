"""Any source that penchant knows, as a table in one of its own layouts."""

import re
import sys
from pathlib import Path
from typing import Unpack

import polars as pl

from penchant import storage
from penchant.errors import InputError
from penchant.formats import tables
from penchant.formats.datasets import minari
from penchant.formats.starcraft import replays
from penchant.log.building import build
from penchant.log.roles import RoleKeywords, Roles
from penchant.log.tidying import tidy_table
from penchant.progress import showing
from penchant.workers import in_processes, workers


def convert(
    source: tables.Table,
    target: storage.PathLike | None = None,
    *,
    window: float = 1.0,
    cluster: str | None = None,
    progress: bool = True,
    **roles: Unpack[RoleKeywords],
) -> pl.DataFrame:
    """The source as a checked table, each part's column under its own name. Replays get a step each `window` seconds.

    It is also written to `target`: a table, or a Minari dataset if the name ends like `-v0`.
    """
    as_minari = target is not None and re.fullmatch(minari.NAME, Path(target).name)
    if target is not None and not as_minari:
        tables.check_writable(target)
    if (
        isinstance(source, str | Path)
        and Path(source).expanduser().exists()
        and (paths := replays.replays_in(Path(source).expanduser()))
    ):
        with workers(cluster, in_processes) as spread, showing("Reading replays", progress) as advance:
            source, summary = replays.table_of(paths, window, advance, spread)
        if progress:
            print(summary, file=sys.stderr)
    tidy, given = tables.arranged(source, Roles.from_keywords(roles))
    log = build(tidy, given)
    names = {name: part for part, name in log.roles.parts.items() if part != "weight"}
    table = tidy.table.drop(log.roles.ignore)
    if clashes := [name for name in table.columns if name in names.values() and name not in names]:
        raise InputError(f"{tidy.name}: the feature {clashes[0]!r} has the name of a part. Rename it, or use --ignore.")
    table = tidy_table(log, table.rename(names))
    if target is not None:
        minari.write(log, target) if as_minari else tables.write(table, target)
    return table
