"""Opening HDF5 files, and the two formats that are one such file: robomimic's and d3rlpy's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import polars as pl

from penchant.errors import InputError, extra
from penchant.formats import limits
from penchant.formats.datasets.episodes import LARGEST_OBSERVATION, Episode, is_image, plain_value, table_of

SIGNATURE = b"\x89HDF\r\n\x1a\n"
OPERATOR = r"(better|okay|worse)_operator_[12]"


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """A file that reaches into other files, or unpacks beyond the limit, is refused."""
    h5py, sizes = extra("h5py", "datasets"), list[int | None]()

    def inspect(name: str, link: Any) -> None:
        item = file[name] if isinstance(link, h5py.HardLink) else None
        if item is None or (isinstance(item, h5py.Dataset) and (item.is_virtual or item.external)):
            sizes.append(None)
        elif isinstance(item, h5py.Dataset) and item.shape and not is_image(item):
            sizes.append(item.nbytes * (item.size <= LARGEST_OBSERVATION * item.shape[0] or "obs" not in name))

    with h5py.File(path, "r") as file:
        file.visititems_links(inspect)
        if None in sizes:
            raise InputError(
                f"{path}: it links to data elsewhere, which is not followed. Save a copy that holds its own."
            )
        limits.check_unpacked(sum(filter(None, sizes)), path)
        yield file


def read(path: Path, person: str) -> pl.DataFrame:
    with opened(path) as file:
        if "num_episodes" in file:
            return table_of(_d3rlpy(file, person), person)
        if "data" in file:
            return table_of(_robomimic(file, person), person)
    raise InputError(
        f"{path}: this HDF5 file is neither robomimic's nor d3rlpy's. For Minari, give the dataset's folder."
    )


def _robomimic(file: Any, person: str) -> Iterator[Episode]:
    """The person is an attribute of the demonstration, or else the operator whose mask lists it."""
    masks = (name for name in file.get("mask", ()) if re.fullmatch(OPERATOR, name))
    operators = {plain_value(demo): name for name in masks for demo in file["mask"][name][:]}
    for number in sorted(int(name[5:]) for name in file["data"] if name.startswith("demo_")):
        demo = file["data"][name := f"demo_{number}"]
        who = plain_value(demo.attrs.get(person, operators.get(name)))
        yield Episode(number, who, demo["obs" if "obs" in demo else "states"], demo["actions"], demo.get("rewards"))


def _d3rlpy(file: Any, person: str) -> Iterator[Episode]:
    """As in d3rlpy itself, actions that are all whole numbers are labels."""
    every = [file[f"actions_{number}"][:] for number in range(int(file["num_episodes"][()]))]
    whole = all(own.size == len(own) and not (own % 1).any() for own in every)
    for number, actions in enumerate(every):
        parts = takewhile(
            lambda own: own is not None, map(file.get, map(f"observations_{number}_{{}}".format, count()))
        )
        observations = file.get(f"observations_{number}", {str(place): own for place, own in enumerate(parts)})
        who = plain_value(file[f"{person}_{number}"][()]) if f"{person}_{number}" in file else None
        yield Episode(number, who, observations, actions.astype(int if whole else float), file[f"rewards_{number}"])
