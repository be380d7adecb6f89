"""Which reader a file or a folder needs, going by what is in it."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from penchant import storage
from penchant.errors import InputError
from penchant.formats import delimited, excel, json_lines, limits, parquet
from penchant.formats.datasets import arrow, hdf5, minari
from penchant.log.source import Source

DATASETS: dict[str, Callable[[Path, str], pl.DataFrame]] = {
    "data/metadata.json": minari.read,
    "metadata.json": minari.read,
    "state.json": arrow.read_imitation,
    "meta/info.json": arrow.read_lerobot,
}


def opened(given: storage.PathLike, person: str | None = None, sheet: str | None = None) -> Source:
    """`person` is what a dataset calls its demonstrators, and `sheet` is a workbook's."""
    path, name = Path(given).expanduser(), os.fspath(given)
    with reading(name):
        return _folder(path, name, person) if path.is_dir() else _file(path, name, person, sheet)


def is_parquet(path: Path) -> bool:
    """Going by names alone."""
    if path.is_dir():
        return not any((path / mark).is_file() for mark in DATASETS)
    return path.suffix.lower() == ".parquet" and path.is_file()


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, zlib.error, gzip.BadGzipFile, EOFError) as error:
        cause = str(error).splitlines()[0][:200]
        raise InputError(
            f"{name}: cannot read the table ({cause}). Save it again as 'CSV UTF-8', or as Parquet."
        ) from error
    except OSError as error:
        raise InputError(f"{name}: cannot read the file ({error.strerror or error}). Check the path.") from error


def _folder(path: Path, name: str, person: str | None) -> Source:
    for mark, reader in DATASETS.items():
        if (path / mark).is_file():
            return _dataset(reader, path, name, person)
    return parquet.read(path, name)


def _file(path: Path, name: str, person: str | None, sheet: str | None, packed: bool = False) -> Source:
    with path.open("rb") as file:
        start = file.read(64)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if start.startswith(storage.SIGNATURE):
        raise InputError(
            f"{name}: this is a saved penchant file, where a log is needed. Check the order of the arguments."
        )
    if suffix in (".pkl", ".pickle", ".npz", ".npy", ".pt", ".pth"):
        raise InputError(
            f"{name}: such files can hold pickles, which are never opened. Save it again as a dataset or a table."
        )
    if start.startswith(b"\x1f\x8b") and not packed:
        with tempfile.TemporaryDirectory() as folder:
            return _file(_unpacked(path, Path(folder) / "table"), name, person, sheet, packed=True)
    if start.startswith(hdf5.SIGNATURE):
        return _dataset(hdf5.read, path, name, person)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return excel.read(path, name, sheet)
    if start and (start.startswith(b"PAR1") or suffix == ".parquet"):
        return parquet.read(path, name)
    if start.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"{") or (
        start.strip() and suffix in (".jsonl", ".ndjson", ".json")
    ):
        return json_lines.read(path, name)
    return delimited.read(path, name)


def _unpacked(path: Path, target: Path) -> Path:
    with gzip.open(path) as packed, target.open("wb") as plain:
        while block := packed.read(1 << 24):
            limits.check_unpacked(plain.tell() + len(block), path)
            plain.write(block)
    return target


def _dataset(reader: Callable[[Path, str], pl.DataFrame], path: Path, name: str, person: str | None) -> Source:
    try:
        table = reader(path, person or "person")
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError, StopIteration, RuntimeError) as error:
        raise InputError(f"{name}: the dataset is damaged or incomplete ({error!r:.200}).") from error
    if person and person not in table.columns:
        raise InputError(f"{name}: no episode says who its {person!r} was. Check the name, or leave out --person.")
    return Source(table, name)
