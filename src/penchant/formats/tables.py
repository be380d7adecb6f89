"""Tables in and out: files by their extension, and polars or pandas frames."""

import gzip
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import polars as pl

from penchant import storage
from penchant.errors import InputError, listed
from penchant.formats import delimited, excel, files
from penchant.log import answers, nesting, wide
from penchant.log.building import build
from penchant.log.joining import joined
from penchant.log.log import Log
from penchant.log.roles import PARTS, RoleKeywords, Roles, find
from penchant.log.source import Source

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "storage.PathLike | pl.DataFrame | pl.LazyFrame | pd.DataFrame | Source"

WRITERS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    ".csv": lambda table, file: delimited.safe(table).sink_csv(file),
    ".tsv": lambda table, file: delimited.safe(table).sink_csv(file, separator="\t"),
    ".jsonl": pl.LazyFrame.sink_ndjson,
    ".parquet": pl.LazyFrame.sink_parquet,
    ".xlsx": lambda table, file: excel.write(delimited.flat(table).collect(), file),
}
GZIPPED = (".csv.gz", ".tsv.gz", ".jsonl.gz")


def read(table: "Table | Log", **roles: Unpack[RoleKeywords]) -> Log:
    """Read a log from a file, a folder or a dataset, or from a polars or pandas frame.

    Columns named `person`, `episode`, `step`, `option`, `chosen`, `action`, `reward` and `available`
    play those parts. Give other names as keywords: `read("trips.csv", person="id", ignore=["notes"])`.
    """
    named = Roles.from_keywords(roles)
    if not isinstance(table, Log):
        return build(*arranged(table, named))
    if named.join or named != Roles():
        raise InputError("This log is already read. Name its columns in the call to penchant.read.")
    return table


def arranged(table: Table, roles: Roles, known: bool = False) -> tuple[Source, Roles]:
    """A table with a row for each option or step, a plain value in each feature's cells, and its facts joined.

    If the roles are `known` from an earlier table, this one is wide only if that was.
    """
    source = open_table(table, roles.parts.get("person"), roles.sheet)
    source = answers.gathered(source, roles.parts.get("action"))
    if roles.wide or not known:
        source, roles = wide.lengthened(source, roles)
    parts = (roles.parts.get(part, part) for part in PARTS)
    source = nesting.spread(source, {find(name, source.table.columns) or name for name in (*parts, *roles.ignore)})
    for facts in roles.join:
        source = joined(source, open_table(facts), roles)
    return source, roles


def open_table(table: Table, person: str | None = None, sheet: str | None = None) -> Source:
    if isinstance(table, Source):
        return table
    if isinstance(table, str | os.PathLike):
        return files.opened(table, person, sheet)
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return Source(table.lazy().collect())
    if any(kind.__module__.startswith("pandas") and kind.__name__ == "DataFrame" for kind in type(table).__mro__):
        return Source(_from_pandas(table))
    raise InputError(f"Cannot read a log from a {type(table).__name__}. Give a path, or a polars or pandas frame.")


def check_writable(path: storage.PathLike) -> None:
    if not os.fspath(path).lower().endswith((*WRITERS, *GZIPPED)):
        raise InputError(
            f"{path}: the extension decides the format. End the name with one of {listed([*WRITERS, *GZIPPED])}."
        )
    storage.check_writable(path)


def write(table: pl.DataFrame | pl.LazyFrame, path: storage.PathLike) -> None:
    check_writable(path)
    name = os.fspath(path).lower()
    writer = WRITERS["." + name.removesuffix(".gz").rpartition(".")[2]]
    with storage.replacing(path) as draft:
        if not name.endswith(GZIPPED):
            writer(table.lazy(), draft)
            return
        with tempfile.TemporaryDirectory(prefix=".", dir=draft.parent) as folder, draft.open("wb") as file:
            writer(table.lazy(), plain := Path(folder) / "plain")
            with plain.open("rb") as content, gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                shutil.copyfileobj(content, packed)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, because polars' own conversion needs pyarrow and refuses mixed columns."""
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    if not frame.columns.is_unique:
        raise InputError(
            f"the table: several columns are called {listed(set(frame.columns[frame.columns.duplicated()]))}. "
            "Rename them."
        )
    columns = {}
    for name, column in frame.items():
        values = column.to_numpy()
        if values.dtype == object:
            items = column.astype(object).where(column.notna(), None)
            values = [item.tolist() if hasattr(item, "tolist") else item for item in items]
        columns[str(name)] = pl.Series(values, strict=False)
    return pl.DataFrame(columns)
