"""Saving a long fit as it goes, so that it can be killed at any moment and still reach the same model."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from penchant import storage
from penchant.learning.training import KEEPER, Moving, Progress
from penchant.log.log import Log

SECONDS_BETWEEN = 15.0
KIND, NAMES = "checkpoint", ("variances", *Moving._fields)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    settings: str

    @classmethod
    def at(cls, path: storage.PathLike | None, *settings: object) -> "Checkpoint | None":
        if path is None:
            return None
        storage.check_writable(path)
        return cls(Path(path).expanduser().resolve(), repr(settings))


@contextmanager
def keeping(checkpoint: Checkpoint | None, data: Callable[[], object]) -> Iterator[None]:
    """`data` tells this log from any other. A checkpoint of another log, or of other settings, is started afresh."""
    token = KEEPER.set((checkpoint and _Keeper(checkpoint, data)) or None)
    try:
        yield
    finally:
        KEEPER.reset(token)


def fingerprint(log: Log) -> str:
    arrays = [log.new_person, log.new_episode, log.first, log.size, log.chosen, log.reward, log.option]
    arrays += [own for own in (log.answers, log.outcome, log.weight) if own is not None]
    digest = hashlib.sha256(repr([log.roles, *log.features]).encode())
    for array in (*arrays, *(own.hash(0).to_numpy() for own in (log.labels, *log.features.values()))):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


class _Keeper:
    def __init__(self, checkpoint: Checkpoint, data: Callable[[], object]) -> None:
        self.checkpoint, self.data, self.saved_at = checkpoint, data, time.monotonic()
        self.runs: list[tuple[Progress, Any]] = []
        self.earlier = self._opened() if checkpoint.path.exists() else []

    def resumed(self, start: Progress) -> tuple[Progress, Any]:
        kept = self.earlier.pop(0) if self.earlier else (start, None)
        # Another release may have other weights.
        if [own.shape for own in kept[0].moving] != [own.shape for own in start.moving]:
            kept, self.earlier = (start, None), []
        self.runs.append(kept)
        return kept

    def keep(self, progress: Progress, generator: Any) -> None:
        self.runs[-1] = progress, generator
        if time.monotonic() - self.saved_at >= SECONDS_BETWEEN:
            runs = self.runs + self.earlier
            arrays = {
                f"{run}.{name}": np.asarray(array)
                for run, (each, _) in enumerate(runs)
                for name, array in zip(NAMES, (each.variances, *each.moving), strict=True)
            }
            settings = {"of": self._identity, "runs": [(each.done, state) for each, state in runs]}
            storage.save(self.checkpoint.path, storage.pack(KIND, settings, arrays))
            self.saved_at = time.monotonic()

    def _opened(self) -> list[tuple[Progress, Any]]:
        with storage.opening(self.checkpoint.path, KIND) as (settings, arrays):
            runs = []
            for run, (done, generator) in enumerate(settings["runs"] if settings["of"] == self._identity else ()):
                variances, *moving = (arrays[f"{run}.{name}"] for name in NAMES)
                runs.append((Progress(done, variances, Moving(*moving)), generator))
            return runs

    @cached_property
    def _identity(self) -> str:
        return hashlib.sha256(repr([self.checkpoint.settings, self.data()]).encode()).hexdigest()
