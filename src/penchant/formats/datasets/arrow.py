"""The two formats that are folders of Arrow or Parquet tables: imitation's and LeRobot's."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.formats import parquet
from penchant.formats.datasets.episodes import Episode, table_of


def arrays_of(column: pl.Series) -> Any:
    """An array with a row for each of the column's or, if it holds records, a dict of them."""
    if column.dtype == pl.Struct:
        return {own.name: arrays_of(own) for own in column.struct.unnest()}
    if isinstance(column.dtype, pl.List | pl.Array):
        inner = arrays_of(column.explode(empty_as_null=False))
        return inner.reshape(len(column), -1, *inner.shape[1:])
    return column.to_numpy()


def read_imitation(folder: Path, person: str) -> pl.DataFrame:
    """Infos are read as plain JSON, since jsonpickle would run what they name."""
    shards = [each["filename"] for each in json.loads((folder / "state.json").read_bytes())["_data_files"]]
    table = pl.concat(pl.read_ipc_stream(folder / Path(shard).name) for shard in shards)

    def episodes() -> Iterator[Episode]:
        for number in range(table.height):
            infos = table["infos"][number].head(1) if "infos" in table.columns else []
            who = next((json.loads(info).get(person) for info in infos), None)
            who = who.get("value") if isinstance(who, dict) else who  # How jsonpickle writes a NumPy scalar.
            rewards = table["rews"][number] if "rews" in table.columns else None
            yield Episode(number, who, arrays_of(table["obs"][number]), arrays_of(table["acts"][number]), rewards)

    return table_of(episodes(), person)


def read_lerobot(folder: Path, person: str) -> pl.DataFrame:
    """Versions 2 and 3 differ only in how episodes are shared among files."""
    features = json.loads((folder / "meta" / "info.json").read_bytes())["features"]
    plain = [name for name, about in features.items() if about["dtype"] not in ("image", "video")]
    observed = [name for name in plain if name.startswith("observation")]
    columns = ["episode_index", "frame_index", "action", *observed]
    columns += [name for name in (person, "next.reward", "task_index") if name in plain and name not in columns]
    if not (paths := sorted((folder / "data").rglob("*.parquet"))):
        raise InputError(f"{folder}: this LeRobot dataset has no data files. Download it whole.")
    table = pl.concat(parquet.part_in(path, columns).table.collect() for path in paths).sort(
        "episode_index", "frame_index"
    )
    tasks = "task_index" in columns and table["task_index"].n_unique() > 1

    def episodes() -> Iterator[Episode]:
        for (number,), rows in table.group_by("episode_index", maintain_order=True):
            seen = {name.replace(".", "_"): arrays_of(rows[name]) for name in observed}
            seen |= {"task": np.char.add("task ", rows["task_index"].to_numpy().astype(str))} if tasks else {}
            who = np.ravel(arrays_of(rows[person])).tolist()[0] if person in columns else None
            rewards = arrays_of(rows["next.reward"]) if "next.reward" in columns else None
            yield Episode(number, who, seen, arrays_of(rows["action"]), rewards)

    return table_of(episodes(), person)
