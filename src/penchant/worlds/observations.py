"""A Gymnasium observation as the columns of a table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from penchant.errors import InputError

if TYPE_CHECKING:
    import gymnasium


@dataclass(frozen=True)
class Column:
    name: str
    low: int = 0
    count: int = 0
    """How many whole values it takes, from `low`. A measurement has 0."""


class Part(NamedTuple):
    """An array at `path` within an observation. One with `digits` is a number that packs several columns."""

    path: tuple[str | int, ...]
    shape: tuple[int, ...]
    digits: tuple[int, ...] = ()


@dataclass(frozen=True)
class Observations:
    columns: tuple[Column, ...]
    parts: tuple[Part, ...]

    @classmethod
    def of_env(cls, env: "gymnasium.Env[Any, Any]") -> "Observations":
        """The toy-text tasks are decoded into what their numbers stand for."""
        from gymnasium.envs import toy_text

        task, plain = env.unwrapped, cls.of_space(env.observation_space)
        if env.observation_space != task.observation_space:
            return plain
        if isinstance(task, toy_text.FrozenLakeEnv):
            return cls._packed(row=task.nrow, column=task.ncol)
        if isinstance(task, toy_text.CliffWalkingEnv):
            return cls._packed(row=task.shape[0], column=task.shape[1])
        if isinstance(task, toy_text.TaxiEnv):
            return cls._packed(row=5, column=5, passenger=5, destination=4)
        if isinstance(task, toy_text.BlackjackEnv):
            names = zip(plain.columns, ("total", "dealer", "usable_ace"), strict=True)
            return cls(tuple(replace(column, name=name) for column, name in names), plain.parts)
        return plain

    @classmethod
    def of_space(cls, space: "gymnasium.Space[Any]") -> "Observations":
        parts, columns = zip(*_leaves(space, ()), strict=True)
        return cls(tuple(column for some in columns for column in some), parts)

    @classmethod
    def from_settings(cls, saved: dict[str, Any]) -> "Observations":
        """The inverse of `dataclasses.asdict`."""
        return cls(
            tuple(Column(**column) for column in saved["columns"]),
            tuple(Part(*map(tuple, part)) for part in saved["parts"]),
        )

    @classmethod
    def _packed(cls, **counts: int) -> "Observations":
        digits = tuple(map(int, counts.values()))
        return cls(tuple(map(Column, counts, [0] * len(digits), digits)), (Part((), (), digits),))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def rows(self, observation: Any) -> tuple[np.ndarray, bool]:
        """A row for each observation, and whether a batch was given, as Gymnasium's vector environments give it."""
        blocks, batched = [], False
        for part in self.parts:
            values = observation
            for key in part.path:
                values = values[key]
            values = np.asarray(values, float)
            batched = values.ndim > len(part.shape)
            if values.shape[batched:] != part.shape:
                raise InputError(f"The observation has the shape {values.shape}, where {part.shape} is expected.")
            blocks.append(_digits(values, part.digits) if part.digits else values.reshape(-1, math.prod(part.shape)))
        return np.concatenate(blocks, axis=1), batched


def _digits(values: np.ndarray, digits: tuple[int, ...]) -> np.ndarray:
    values, count = values.reshape(-1, 1), math.prod(digits)
    if not ((values >= 0) & (values < count) & (values % 1 == 0)).all():
        raise InputError(f"An observation of this environment is a whole number from 0 to {count - 1}.")
    return values // [math.prod(digits[place + 1 :]) for place in range(len(digits))] % digits


def _leaves(space: "gymnasium.Space[Any]", path: tuple[str | int, ...]) -> Iterator[tuple[Part, list[Column]]]:
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(inner, (*path, key))
        return
    low: Any
    count: Any
    if isinstance(space, spaces.Discrete):
        low, count = space.start, space.n
    elif isinstance(space, spaces.MultiDiscrete):
        low, count = space.start, space.nvec
    elif isinstance(space, spaces.MultiBinary):
        low, count = 0, 2
    elif isinstance(space, spaces.Box):
        span = space.high.astype(float) - space.low + 1
        countable = (space.low.dtype.kind in "iub") & (span < 2**31)
        low, count = np.where(countable, space.low, 0), np.where(countable, span, 0)
    else:
        raise InputError(f"Observations of the kind {type(space).__name__} are not supported. Wrap the environment.")
    shape = tuple(space.shape or ())
    stem = "_".join(map(str, path if path and isinstance(path[0], str) else ("observation", *path)))
    pairs = zip(np.broadcast_to(low, shape).flat, np.broadcast_to(count, shape).flat, strict=True)
    columns = [Column(f"{stem}_{place}" if shape else stem, *map(int, pair)) for place, pair in enumerate(pairs)]
    yield Part(path, shape), columns
