"""Minari datasets. Their files are read directly, so no environment is needed and long episodes stay whole."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from penchant import storage
from penchant.errors import InputError, extra
from penchant.formats import parquet
from penchant.formats.datasets import hdf5
from penchant.formats.datasets.arrow import arrays_of
from penchant.formats.datasets.episodes import Episode, plain_value, table_of
from penchant.log import cells
from penchant.log.log import Log

VERSION, NAME = "0.5.4", r"[-\w]+-v\d+"


def read(folder: Path, person: str) -> pl.DataFrame:
    data = folder / "data" if (folder / "data").is_dir() else folder
    about = json.loads((data / "metadata.json").read_bytes())
    compound = json.loads(about.get("action_space", "{}")).get("type") in ("MultiDiscrete", "MultiBinary")
    if about.get("data_format", "hdf5") != "hdf5":
        return table_of(_of_tables(data, person), person, compound)
    with hdf5.opened(data / "main_data.hdf5") as file:
        groups = {int(name[8:]): file[name] for name in file if name.startswith("episode_")}
        episodes = (
            Episode(number, plain_value(own.attrs.get(person)), own["observations"], own["actions"], own["rewards"])
            for number, own in sorted(groups.items())
        )
        return table_of(episodes, person, compound)


def _of_tables(data: Path, person: str) -> Iterator[Episode]:
    """Every column has a last row of padding, beside the final observation."""
    columns = ["observations", "actions", "rewards"]
    for number in sorted(int(each.name) for each in data.iterdir() if each.name.isdecimal()):
        folder = data / str(number)
        parts = sorted(folder.glob("part-*"), key=lambda part: (len(part.name), part.name))
        tables = (
            parquet.part_in(each, columns).table.collect()
            if each.suffix == ".parquet"
            else pl.read_ipc(each.read_bytes(), columns=columns)
            for each in parts
        )
        table = pl.concat(tables).head(-1)
        images = pl.selectors.binary()
        seen = table.select("observations").unnest(pl.selectors.struct()).drop(images)
        who = json.loads((folder / "metadata.json").read_bytes()).get(person)
        observations = (
            arrays_of(seen["observations"])
            if seen.columns == ["observations"]
            else {own.name: arrays_of(own) for own in seen}
        )
        yield Episode(number, who, observations, arrays_of(table["actions"]), table["rewards"])


def write(log: Log, target: storage.PathLike) -> None:
    """As HDF5. A log has no observation after an episode's last step, so the last is repeated, and marked truncated."""
    h5py, folder = extra("h5py", "datasets"), Path(target).expanduser()
    if log.layout != "steps" or log.roles.several or not log.answered.all() or not log.features:
        raise InputError(f"{log.name}: Minari takes a steps log with an observation and one action in every row.")
    if folder.exists():
        raise InputError(f"{target}: this exists already. Give the dataset another version, or remove it first.")
    storage.check_writable(folder)
    (observation_space, observations), (action_space, actions) = _observations(log), _actions(log)
    starts, draft = np.flatnonzero(log.new_episode), Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
    try:
        (data := draft / folder.name / "data").mkdir(parents=True)
        with h5py.File(data / "main_data.hdf5", "w", track_order=True) as file:
            for number, (start, end) in enumerate(pairwise([*starts, len(log)])):
                group, last = file.create_group(f"episode_{number}"), np.arange(start, end) == end - 1
                group.attrs.update(id=number, total_steps=end - start)
                if "person" in log.roles.parts:
                    who = log.keys["person"][int(start)]
                    group.attrs["person"] = who if isinstance(who, int) else str(who)
                for name, values in observations.items():
                    group[name] = values[[*range(start, end), end - 1]]
                group["actions"], group["rewards"] = actions[start:end], np.nan_to_num(log.reward[start:end])
                group["terminations"], group["truncations"] = np.zeros_like(last), last
        about = {"dataset_id": folder.name, "minari_version": VERSION, "data_format": "hdf5", "total_steps": len(log)}
        spaces = {"observation_space": json.dumps(observation_space), "action_space": json.dumps(action_space)}
        (data / "metadata.json").write_text(json.dumps(about | spaces | {"total_episodes": len(starts)}))
        data.parent.rename(folder)
    except OSError as error:
        raise InputError(f"{target}: cannot write the dataset ({error.strerror or error}).") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _box(values: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
    low, high = (np.full(values.shape[1:], bound).tolist() for bound in (-np.inf, np.inf))
    return {"type": "Box", "dtype": "float64", "shape": values.shape[1:], "low": low, "high": high}, values


def _space(values: pl.Series) -> tuple[dict[str, Any], np.ndarray]:
    if values.dtype.is_numeric() and not values.has_nulls() and ((values % 1 == 0) & (values.abs() < 2**31)).all():
        whole = values.cast(pl.Int64).to_numpy()
        return {"type": "Discrete", "dtype": "int64", "start": int(whole.min()), "n": int(np.ptp(whole)) + 1}, whole
    if values.dtype.is_numeric():
        return _box(values.to_numpy())
    text = cells.as_text(values).fill_null("")
    letters = "".join(sorted(set("".join(text.unique()))))
    space = {"type": "Text", "max_length": max(map(len, text.unique())), "min_length": 0, "charset": letters}
    return space, text.to_numpy()


def _observations(log: Log) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    table = pl.DataFrame(log.features)
    if table.columns == [f"observation_{place}" for place in range(table.width)] and pl.String not in table.dtypes:
        space, values = _box(table.to_numpy())
        return space, {"observations": values}
    own = {re.sub(r"/|^\.?$", "_", column.name): _space(column) for column in table}
    if list(own) == ["observation"]:
        return own["observation"][0], {"observations": own["observation"][1]}
    subspaces = {name: space for name, (space, _) in own.items()}
    return {"type": "Dict", "subspaces": subspaces}, {
        f"observations/{name}": values for name, (_, values) in own.items()
    }


def _actions(log: Log) -> tuple[dict[str, Any], np.ndarray]:
    if log.roles.continuous:
        return _box(log.amounts)
    if not log.roles.compound:
        return _space(log.taken)
    parts = pl.DataFrame(log.parts()).cast(pl.Int64, strict=False)
    if any(own.has_nulls() for own in parts):
        raise InputError(f"{log.name}: Minari needs each part of a compound action to be a whole number.")
    values = parts.to_numpy()
    sizes = {"nvec": (np.ptp(values, axis=0) + 1).tolist(), "start": values.min(axis=0).tolist()}
    return {"type": "MultiDiscrete", "dtype": "int64"} | sizes, values
