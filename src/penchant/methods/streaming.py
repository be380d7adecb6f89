"""Training on a log that lies in shards on disk.

One pass draws a sample, which fixes the encoding, and a second encodes each shard. Training then goes in rounds: copies
of the weights each take as many steps on a shard of their own, and are averaged. The number of copies depends
on the log alone, so one machine and a cluster reach the same model.
"""

import math
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import polars as pl

from penchant import storage
from penchant.errors import InputError
from penchant.formats.shards import Shards
from penchant.formats.tables import arranged
from penchant.learning.chunks import WEIGHT, Decisions, Shape
from penchant.learning.training import CHUNK_LENGTH, Budget, Course, Objective, Progress
from penchant.learning.weights import Arrays
from penchant.log.building import build
from penchant.log.conforming import conformed
from penchant.log.encoding import Encoder
from penchant.log.log import Log, runs
from penchant.log.roles import Roles
from penchant.log.sampling import sample_of
from penchant.log.source import Source
from penchant.methods import arrays, roster
from penchant.methods.roster import Roster
from penchant.progress import Advance, part_of, silent
from penchant.workers import Spread

Selection = Callable[[Log, int], np.ndarray]
"""Marks the decisions of a shard that are learned from."""
SAMPLE_SHARDS, FEWEST_STEPS, MOST_COPIES = 1, 2_000, 64
FIELDS = ("heads", "options", "first", "size", "starts", "lengths", "answers")


class Encoded(NamedTuple):
    path: Path
    decisions: int
    weight: float
    longest: float
    """The length of the history that the typical decision belongs to."""
    checksum: int


@dataclass(frozen=True)
class Stream:
    sample: Log
    encoder: Encoder
    fixed: Arrays
    decisions: Decisions
    """Of the sample, weighed to stand for the whole."""
    encoded: tuple[Encoded, ...]
    roster: Roster
    spread: Spread

    @classmethod
    def of(cls, shards: Shards, spread: Spread, advance: Advance, select: Selection | None = None) -> "Stream":
        advance = part_of(advance, 0.5 / len(shards.numbers))
        drawn = spread(partial(_drawn, shards, select), shards.numbers, advance)
        table = pl.concat([table for table, _, _ in drawn], how="diagonal_relaxed")
        if table.is_empty():
            raise InputError(f"{shards.name}: there is no answered decision to learn from.")
        sample = arrays.answered(build(Source(table, shards.name), drawn[0][1]))
        encoder, fixed, decisions = arrays.prepared(sample)
        people = sum(count for _, _, count in drawn)
        work = partial(_encoded, shards, select, _first_of(sample), encoder, decisions.shape, people)
        encoded, keys = zip(*filter(None, spread(work, shards.numbers, advance)), strict=True)
        decisions.heads[:, WEIGHT] *= sum(each.weight for each in encoded) / decisions.heads[:, WEIGHT].sum()
        known = Roster.of(np.hstack(keys), people, sum(each.decisions for each in encoded))
        return cls(sample, encoder, fixed, decisions, encoded, known, spread)

    @property
    def like(self) -> Log:
        return _first_of(self.sample)

    @property
    def fingerprint(self) -> object:
        return self.encoder, [each.checksum for each in self.encoded]

    def trained(self, objective: Objective, fixed: Arrays, seed: int, advance: Advance) -> Arrays:
        sizes, rng = np.array([each.decisions for each in self.encoded]), np.random.default_rng(seed)
        # A lane starts each shard as a stranger, so it must walk far enough to see a whole history.
        histories = sizes.mean() / np.average([each.longest for each in self.encoded], weights=sizes)
        budget = Budget.for_count(int(sizes.sum()), self.decisions.usual_width, max(32, int(histories / 2)))
        copies = min(1 << int(math.log2(max(budget.steps / FEWEST_STEPS, 1))), MOST_COPIES)
        budget = replace(budget, steps=budget.steps // copies)
        length = CHUNK_LENGTH * budget.stride
        example = self.decisions.rows(np.zeros((length, budget.lanes), int))
        course = Course.of(objective, fixed, example, sum(each.weight for each in self.encoded), budget)
        calls = math.ceil(
            min(sizes.mean() / (length * budget.lanes), course.calls / (2 * math.ceil(len(sizes) / copies)))
        )
        order = _turns(sizes, math.ceil(course.calls / calls) * copies, rng).reshape(-1, copies)

        def onwards(progress: Progress) -> Iterator[Progress]:
            for turn in range(math.ceil(progress.done / calls), len(order)):
                leg = partial(_leg, course, progress, min(calls, course.calls - progress.done), self.decisions.shape)
                jobs = [(self.encoded[shard].path, (seed, turn, copy)) for copy, shard in enumerate(order[turn])]
                yield (progress := Progress.mean_of(self.spread(leg, jobs, silent)))

        return course.completed(onwards, rng, advance)


def read_shard(shards: Shards, shard: int, like: Log, encoder: Encoder) -> Log:
    """As the log `like` was read."""
    roles = replace(shards.roles, wide=like.roles.wide, **like.roles.switches)
    return conformed(build(*arranged(shards.source(shard), roles), settled=True), like.roles, encoder, like.labels)


def _first_of(log: Log) -> Log:
    """It has the log's roles and labels, and is cheap to send to a worker."""
    return log.take(np.arange(len(log)) == 0)


def _learned(log: Log, shard: int, select: Selection | None) -> np.ndarray:
    return log.answered if select is None else log.answered & select(log, shard)


def _drawn(shards: Shards, select: Selection | None, shard: int, advance: Advance) -> tuple[pl.DataFrame, Roles, int]:
    """The shard's part of the sample, the roles to read it with, and how many of its people are learned from."""
    source, roles = arranged(shards.source(shard), shards.roles)
    log = build(source, roles)
    origins, sampled = log.origins, _learned(log, shard, select)
    assert origins is not None
    people = len(np.unique(log.person[sampled]))
    if people:
        learned = log if sampled.all() else log.take(sampled)
        sampled = sampled.copy()
        sampled[sampled] = sample_of(learned, SAMPLE_SHARDS / len(shards.numbers), np.random.default_rng(shard))
    advance(1)
    return (
        source.table[np.sort(origins[np.repeat(sampled, log.size) if log.layout == "options" else sampled])],
        roles,
        people,
    )


def _encoded(
    shards: Shards,
    select: Selection | None,
    like: Log,
    encoder: Encoder,
    shape: Shape,
    people: int,
    shard: int,
    advance: Advance,
) -> tuple[Encoded, np.ndarray] | None:
    log = read_shard(shards, shard, like, encoder)
    learned = _learned(log, shard, select)
    advance(1)
    if not learned.any():
        return None
    decisions = arrays.decisions_of(log := log if learned.all() else log.take(learned), encoder, shape)
    checksum, parts = 0, {name: getattr(decisions, name) for name in FIELDS if getattr(decisions, name) is not None}
    with storage.replacing(path := shards.folder / f"encoded-{shard}.npz") as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **parts)
    for part in parts.values():
        checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
    keys = (
        np.zeros((2, 0), np.uint64)
        if people > roster.MOST_PEOPLE
        else roster.keys_of(log.people, arrays.signatures(decisions))
    )
    return Encoded(
        path, len(log), decisions.count, float(np.average(decisions.lengths, weights=decisions.lengths)), checksum
    ), keys


def _turns(sizes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Shards in shuffled passes, each as often as its size says."""
    times = np.diff(np.floor(np.cumsum(sizes) / sizes.sum() * count + 0.5), prepend=0).astype(int)
    shard = np.repeat(np.arange(len(sizes)), times)
    return shard[np.argsort((runs(0 * times, times) + rng.random(count)) / times[shard])]


def _leg(
    course: Course, start: Progress, calls: int, shape: Shape, job: tuple[Path, tuple[int, ...]], advance: Advance
) -> Progress:
    (path, seeds), budget = job, course.budget
    with np.load(path, allow_pickle=False) as saved:
        decisions = Decisions(shape, **{name: saved[name] for name in saved.files})
    chunks = decisions.stream(CHUNK_LENGTH * budget.stride, budget.lanes, rng := np.random.default_rng(seeds))
    (progress,) = deque(course.followed(start, islice(chunks, calls), rng), 1)
    return progress._replace(moving=jax.device_get(progress.moving)._replace(state=start.moving.state))
