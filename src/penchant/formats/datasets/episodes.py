"""Episodes of arrays, as a steps table."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from penchant.errors import InputError, listed
from penchant.log.log import in_order
from penchant.log.nesting import DEEPEST

LARGEST_OBSERVATION = 1024
"""An array with more numbers than this in each step is taken for an image, and left out."""
RESERVED = ("person", "episode", "step", "action", "reward", "option", "chosen", "available", "outcome")


class Episode(NamedTuple):
    """Observations and actions are arrays with a row for each step, or dicts of them. Extra rows are dropped."""

    number: int
    person: Any
    observations: Any
    actions: Any
    rewards: Any = None


def table_of(episodes: Iterable[Episode], person: str, compound: bool = False) -> pl.DataFrame:
    """Whole-number vectors are the parts of a compound action. Without `compound`, one of length 1 is a label."""
    columns: list[dict[str, np.ndarray]] = []
    left_out, people, floats = set(), [], False
    for episode in episodes:
        actions = dict(leaves(episode.actions, "action"))
        steps, floats = len(next(iter(actions.values()))), any(own.dtype.kind == "f" for own in actions.values())
        own = {"episode": np.full(steps, episode.number), "step": np.arange(steps)}
        own |= {f" {name}": values for part in actions.items() for name, values in _columns(*part, steps)}
        if episode.rewards is not None:
            own["reward"] = np.asarray(episode.rewards[:steps], float).reshape(steps)
        for name, values in leaves(episode.observations, "observation"):
            if math.prod(values.shape[1:]) > LARGEST_OBSERVATION or is_image(values):
                left_out.add(name)
            else:
                own |= dict(_columns(f"observation_{name}" if name in (*RESERVED, person) else name, values, steps))
        columns.append(own)
        people.append(episode.person)
    if not columns:
        raise InputError("The dataset has no episodes.")
    if left_out:
        warnings.warn(f"Images are not read, so {listed(sorted(left_out))} is left out.", stacklevel=2)
    table = pl.DataFrame({name: np.concatenate([own[name] for own in columns]) for name in columns[0]})
    parts = [
        pl.col(name).alias(name.removeprefix(" ").removeprefix("action_")) for name in table.columns if name[0] == " "
    ]
    action = pl.concat_list(parts) if floats else pl.struct(parts) if compound or len(parts) > 1 else parts[0]
    table = table.select("episode", "step", action.alias("action"), pl.exclude("episode", "step", "^ .*$"))
    if all(each is None for each in people):
        return table
    whose = pl.Series(person, people, strict=False).gather(
        np.repeat(np.arange(len(people)), [len(own["step"]) for own in columns])
    )
    return table.insert_column(0, whose)


def leaves(arrays: Any, name: str, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Named as `worlds.observations` names the columns of an environment. Arrays on disk are not yet read."""
    if len(path) > DEEPEST:
        raise InputError(f"The dataset is nested more than {DEEPEST} deep, which is the limit.")
    if not isinstance(arrays, Mapping):
        yield "_".join(path if path and not path[0].isdecimal() else (name, *path)), arrays
        return
    keys = {key.removeprefix("_index_"): key for key in arrays}
    for key in in_order(keys):
        yield from leaves(arrays[keys[key]], name, (*path, key))


def is_image(values: Any) -> bool:
    """Pixels, or the bytes of a JPEG."""
    packed = (values.dtype.metadata or {}).get("vlen") == np.uint8
    return packed or (values.dtype == np.uint8 and len(values.shape) > 3)


def plain_value(value: Any) -> Any:
    value = np.asarray(value).flat[0] if isinstance(value, np.ndarray | np.generic) else value
    value = value.item() if isinstance(value, np.generic) else value
    return value.decode() if isinstance(value, bytes) else value


def _columns(name: str, values: Any, steps: int) -> Iterator[tuple[str, np.ndarray]]:
    rows = np.asarray(values[:steps])
    if len(rows) < steps:
        raise ValueError(f"{name} has {len(rows)} rows for {steps} actions")
    if rows.dtype.kind in "OS":
        rows = np.array(list(map(plain_value, rows.flat)), str).reshape(rows.shape)
    if rows.ndim == 1:
        yield name, rows
    else:
        flat = rows.reshape(steps, math.prod(rows.shape[1:]))
        yield from ((f"{name}_{place}", own) for place, own in enumerate(flat.T))
