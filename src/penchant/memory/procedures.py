"""Hierarchical temporal models: runs of steps that recur become procedures, and higher-level episodes point to them.

A step is known by its action and by the columns that say where it was taken: those that change often. So a route is
one procedure whatever errand it served. The commonest pair of neighbours is joined into a procedure, over and over.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from penchant.memory.memory import Memory

FEWEST_USES, MOST_PROCEDURES, MOST_CANDIDATES, OFTEN = 3, 500, 50, 0.3
NOW, NEXT, PROGRESS = "(procedure)", "(next procedure)", 1 << 32


@dataclass(frozen=True)
class Procedure:
    number: int
    actions: tuple[Any, ...]
    parts: tuple["Procedure", ...] = field(repr=False)
    """The two that it joins. A single step has none."""
    uses: int
    start: dict[str, Any]
    """What was always observed when it began."""
    end: dict[str, Any]
    """What was always observed at its last step."""


@dataclass(frozen=True)
class Procedures:
    every: tuple[Procedure, ...] = ()
    retold: tuple[tuple[int, ...], ...] = ()
    """Each episode as the numbers of its procedures."""
    episodes: Memory = field(default_factory=Memory)
    """Higher-level episodes: an observation, and pointers to the procedure under way, its progress, and the next."""
    studied: int = 0

    @classmethod
    def of(cls, steps: np.ndarray, actions: list[Any], observations: dict[int, dict[str, Any]]) -> "Procedures":
        """`steps` has rows of observation pointer, action and whether an episode starts."""
        seen, starts = [observations[pointer] for pointer in steps[:, 0].tolist()], steps[:, 2] > 0
        where = _often_changing(seen, starts)
        numbers: dict[tuple[Any, ...], int] = {}
        named = ((action, *map(values.get, where)) for action, values in zip(steps[:, 1].tolist(), seen, strict=True))
        tokens, times = np.array([numbers.setdefault(name, len(numbers)) for name in named], int), np.arange(len(steps))
        every: list[Procedure] = []

        def add(does: tuple[Any, ...], parts: tuple[Procedure, ...], begun: np.ndarray) -> None:
            start, end = (_common([seen[time] for time in at]) for at in (begun, begun + len(does) - 1))
            every.append(Procedure(len(every), does, parts, len(begun), start, end))

        groups = np.split(np.argsort(tokens, kind="stable"), np.cumsum(np.bincount(tokens)))
        for (action, *_), begun in zip(numbers, groups, strict=False):
            add((actions[action],), (), begun)
        while len(every) < len(numbers) + MOST_PROCEDURES and len(at := _commonest_pair(tokens, starts[times])):
            first, second = every[tokens[at[0]]], every[tokens[at[0] + 1]]
            add(first.actions + second.actions, (first, second), times[at])
            tokens[at] = len(every) - 1
            tokens, times = np.delete(tokens, at + 1), np.delete(times, at + 1)

        retold = tuple(tuple(own.tolist()) for own in np.split(tokens, np.flatnonzero(starts[times])[1:]))
        episodes = Memory()
        episodes.insert([values | pointers for values, pointers in zip(seen, _pointers(retold, every), strict=True)])
        return cls(tuple(every), retold, episodes, len(steps))

    def found(self) -> list[Procedure]:
        """Those that some episode is told in, by the steps that they account for."""
        uses = Counter(number for episode in self.retold for number in episode)
        whole = (self.every[number] for number in uses if self.every[number].parts)
        return sorted(whole, key=lambda procedure: -uses[procedure.number] * len(procedure.actions))

    def forecast(self, observation: Mapping[str, Any], observations: Memory) -> list[Any]:
        """The rest of the procedure under way and the next, as far as is likelier than not. Empty if none applies."""
        if not self.every:
            return []
        cue = {name: observations.label(name, value) for name, value in observation.items()}
        runs: Counter[tuple[Any, ...]] = Counter()
        for pointer, chance in islice(self.episodes.recall(cue, NOW)[NOW].items(), MOST_CANDIDATES):
            number, done = divmod(pointer, PROGRESS)
            if _step_of(self.every[number], done).start.items() <= cue.items():
                for following, then in self.episodes.recall(cue | {NOW: pointer}, NEXT)[NEXT].items():
                    more = () if following < 0 else self.every[following].actions
                    runs[self.every[number].actions[done:] + more] += chance * then
        actions: list[Any] = []
        while True:
            votes: Counter[Any] = Counter()
            for run, chance in runs.items():
                if len(run) > len(actions) and list(run[: len(actions)]) == actions:
                    votes[run[len(actions)]] += chance
            if not votes or (actions and max(votes.values()) < runs.total() / 2):
                return actions
            actions.append(votes.most_common(1)[0][0])


def _step_of(procedure: Procedure, done: int) -> Procedure:
    while procedure.parts:
        first, second = procedure.parts
        procedure, done = (first, done) if done < len(first.actions) else (second, done - len(first.actions))
    return procedure


def _pointers(retold: tuple[tuple[int, ...], ...], every: list[Procedure]) -> Iterator[dict[str, Any]]:
    for episode in retold:
        for number, following in zip(episode, (*episode[1:], -1), strict=True):
            for done in range(len(every[number].actions)):
                yield {NOW: number * PROGRESS + done, NEXT: following}


def _often_changing(seen: list[dict[str, Any]], starts: np.ndarray) -> list[str]:
    changes = Counter(
        name for time in np.flatnonzero(~starts) for name, _ in seen[time].items() - seen[time - 1].items()
    )
    return sorted(name for name, count in changes.items() if count >= OFTEN * max(changes.values()))


def _common(observations: list[dict[str, Any]]) -> dict[str, Any]:
    first, *rest = observations
    return {name: value for name, value in first.items() if all(other.get(name) == value for other in rest)}


def _commonest_pair(tokens: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Where it begins, with no two uses overlapping. Empty if no pair recurs enough."""
    at = np.flatnonzero(~starts[1:])
    pairs = tokens[at] << 32 | tokens[at + 1]
    # Within a run of one token, only every other pair can be used.
    place = np.arange(len(at))
    fresh = (np.diff(pairs, prepend=-1) != 0) | (np.diff(at, prepend=-2) != 1)
    usable = (place - np.maximum.accumulate(place * fresh)) % 2 == 0
    distinct, counts = np.unique(pairs[usable], return_counts=True)
    return at[usable & (pairs == distinct[counts.argmax()])] if counts.max(initial=0) >= FEWEST_USES else at[:0]
