"""Tables in and out: files by their extension, and polars or pandas frames."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import polars as pl

from penchant import storage
from penchant.errors import InputError, listed
from penchant.formats import delimited
from penchant.log.building import build
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords, Roles
from penchant.log.source import Source

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "storage.PathLike | pl.DataFrame | pl.LazyFrame | pd.DataFrame"

WRITERS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    ".csv": lambda table, path: delimited.write(table, path, ","),
    ".tsv": lambda table, path: delimited.write(table, path, "\t"),
    ".parquet": pl.DataFrame.write_parquet,
}


def read(table: "Table | Log", **roles: Unpack[RoleKeywords]) -> Log:
    """Read a log from a CSV or Parquet file, or from a polars or pandas frame.

    Columns named `person`, `episode`, `step`, `option`, `chosen`, `action`, `reward` and `available`
    play those parts. Give other names as keywords: `read("trips.csv", person="id", ignore=["notes"])`.
    """
    named = Roles.from_keywords(roles)
    if not isinstance(table, Log):
        return build(open_table(table), named)
    if named != Roles():
        raise InputError("This log is already read. Name its columns in the call to penchant.read.")
    return table


def open_table(table: Table) -> Source:
    if isinstance(table, str | os.PathLike):
        return _open_file(table)
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return Source(table.lazy().collect())
    if any(kind.__module__.startswith("pandas") and kind.__name__ == "DataFrame" for kind in type(table).__mro__):
        return Source(_from_pandas(table))
    raise InputError(f"Cannot read a log from a {type(table).__name__}. Give a path, or a polars or pandas frame.")


def check_writable(path: storage.PathLike) -> None:
    if Path(path).suffix.lower() not in WRITERS:
        raise InputError(f"{path}: the extension decides the format. End the name with one of {listed(WRITERS)}.")
    storage.check_writable(path)


def write(table: pl.DataFrame, path: storage.PathLike) -> None:
    check_writable(path)
    with storage.replacing(path) as draft:
        WRITERS[Path(path).suffix.lower()](table, draft)


def _open_file(given: storage.PathLike) -> Source:
    path, name = Path(given).expanduser(), os.fspath(given)
    try:
        with path.open("rb") as file:
            start = file.read(len(storage.SIGNATURE))
        if start == storage.SIGNATURE:
            raise InputError(
                f"{name}: this is a saved penchant file, where a log is needed. Check the order of the arguments."
            )
        if start and (start.startswith(b"PAR1") or path.suffix.lower() == ".parquet"):
            return Source(pl.read_parquet(path, glob=False).drop(pl.selectors.matches(r"^__index_level_\d+__$")), name)
        return delimited.read(path, name)
    except OSError as error:
        raise InputError(f"{name}: cannot read the file ({error.strerror or error}). Check the path.") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).splitlines()[0][:200]
        raise InputError(
            f"{name}: cannot read the table ({cause}). Save it again as 'CSV UTF-8', or as Parquet."
        ) from error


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
