"""A Gymnasium wrapper that writes whatever is played through it to a log."""

import os
import uuid
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import polars as pl

from penchant import storage
from penchant.errors import InputError
from penchant.formats import delimited, tables
from penchant.log import cells
from penchant.worlds.experts import steps_table
from penchant.worlds.observations import Observations


class Recorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Each episode is on disk as soon as it ends. A log that exists is added to.

    `path` ends in `.csv` or `.jsonl`, or in `.parquet` for a folder with a file for each episode. `person` may be
    changed between episodes. An episode that is cut short by `reset` or `close` is kept too.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], path: storage.PathLike, person: str | int = 0) -> None:
        super().__init__(env)
        self.path, self.person = Path(path).expanduser(), person
        self._observations, self._suffix = Observations.of_env(env), self.path.suffix.lower()
        self._steps: list[tuple[Any, Any, float]] = []
        self._seen: Any = None
        if self._suffix not in (".csv", ".jsonl", ".parquet") or (self._suffix == ".parquet" and self.path.is_file()):
            raise InputError(f"{path}: record into a .csv or .jsonl file, or a new folder whose name ends in .parquet.")
        storage.check_writable(self.path / "part" if self.path.is_dir() and self._suffix == ".parquet" else self.path)
        self._episode = self._episodes_so_far()

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        self._keep_episode()
        observation, info = super().reset(**keywords)
        self._seen, self._player = self._observations.rows(observation)[0][0], self.person
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        result = observation, reward, ended, cut, _ = super().step(action)
        # A copy, since callers and environments reuse their arrays.
        self._steps.append((self._seen, np.array(action), float(reward)))
        self._seen = self._observations.rows(observation)[0][0]
        if ended or cut:
            self._keep_episode()
        return result

    def close(self) -> None:
        self._keep_episode()
        super().close()

    def _episodes_so_far(self) -> int:
        if not (
            any(self.path.glob("*.parquet")) if self.path.is_dir() else self.path.exists() and self.path.stat().st_size
        ):
            return 0
        source, columns = (
            tables.open_table(self.path),
            ["person", "episode", "step", "action", "reward", *self._observations.names],
        )
        if source.table.columns != columns:
            raise InputError(f"{self.path}: this log has other columns than this environment's. Record into a new one.")
        return int(cells.numbers(source, "episode").to_numpy().max(initial=-1)) + 1

    def _keep_episode(self) -> None:
        if not self._steps:
            return
        steps = [(self._player, self._episode, number, *step) for number, step in enumerate(self._steps)]
        table = steps_table(steps, self._observations, self.action_space)
        if self._suffix == ".parquet":
            self.path.mkdir(exist_ok=True)
            tables.write(table, self.path / f"{self._episode:06}-{uuid.uuid4().hex[:8]}.parquet")
        else:
            self._append(table)
        self._steps, self._episode = [], self._episode + 1

    def _append(self, table: pl.DataFrame) -> None:
        with self.path.open("ab", buffering=0) as file:
            before = file.seek(0, os.SEEK_END)
            text = (
                table.write_ndjson()
                if self._suffix == ".jsonl"
                else delimited.safe(table.lazy()).collect().write_csv(include_header=not before)
            )
            try:
                # In one call, so that a process that dies leaves the episode whole or absent.
                if file.write(content := text.encode()) != len(content):
                    raise OSError("The disk is full.")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(before)
                raise
