"""Decisions in the order they were made, whichever layout they came in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from penchant.log.roles import Roles

QUESTION = -1
"""The `chosen` of a decision whose answer is not known."""


@dataclass(frozen=True, repr=False, eq=False)
class Log:
    """A checked table of decisions, sorted by person, episode and step. Make one with `penchant.read`.

    Decision `i` offers `labels[option[first[i]:first[i] + size[i]]]`. Decisions of a steps log that
    allow every action share one run of `option`.
    """

    name: str
    roles: Roles
    keys: pl.DataFrame
    """Per decision: person, [episode,] step, as typed."""
    new_person: np.ndarray
    new_episode: np.ndarray
    first: np.ndarray
    size: np.ndarray
    chosen: np.ndarray
    """Per decision: the position of the pick among its options, or `QUESTION`."""
    reward: np.ndarray
    labels: pl.Series
    option: np.ndarray
    features: dict[str, pl.Series]
    """Floats or text: per entry of `option` in the options layout, per decision in the steps layout."""
    answers: np.ndarray | None = None
    """Unless one option is picked: each option's own answer, in the order of `offered`. `chosen` is 0 if known.

    A steps log of this kind lists every action for every decision, with NaN for those that are not on offer.
    """
    outcome: np.ndarray | None = None
    """Per decision, if it was asked for: its episode's final result, or NaN."""
    weight: np.ndarray | None = None
    origins: np.ndarray | None = None
    """The table's row that each entry of a feature came from. Only a whole log has them."""

    def __len__(self) -> int:
        return len(self.chosen)

    def __repr__(self) -> str:
        return (
            f"Log({len(self):,} decisions by {len(self.people):,} people, "
            f"{self.layout} layout, {len(self.features)} features)"
        )

    @property
    def layout(self) -> str:
        return self.roles.layout

    @cached_property
    def people(self) -> pl.Series:
        """Each person's id, in order."""
        return self.keys["person"].filter(self.new_person)

    @cached_property
    def person(self) -> np.ndarray:
        """Per decision: its person's position in `people`."""
        return np.cumsum(self.new_person) - 1

    @property
    def answered(self) -> np.ndarray:
        return self.chosen != QUESTION

    @property
    def taken(self) -> pl.Series:
        """Per decision: the label of the option picked, in a log with no questions."""
        return self.labels.gather(self.option[self.first + self.chosen])

    @property
    def amounts(self) -> np.ndarray:
        """`answers` as (decision, action), in a steps log."""
        assert self.answers is not None
        return self.answers.reshape(len(self), -1)

    @property
    def scorable(self) -> np.ndarray:
        counted = self.answered & (self.size > (self.answers is None))
        return counted if self.weight is None else counted & (self.weight > 0)

    @property
    def seen(self) -> np.ndarray:
        """Per decision: how many of its person's answers came before it."""
        before = np.cumsum(self.answered) - self.answered
        return before - before[self.new_person][self.person]

    def offered(self) -> np.ndarray:
        """The entries of `option` that each decision offers, decision after decision."""
        return runs(self.first, self.size)

    def parts(self) -> dict[str, pl.Series]:
        """Of a compound action: each part's label in each decision."""
        part, label = self.labels.str.splitn("=", 2).struct.unnest()
        whole = label.cast(pl.Int64, strict=False)
        mine = {name: (part == name).to_numpy() for name in in_order(part.unique(maintain_order=True))}
        label = label if whole.has_nulls() else whole
        return {
            name: label.filter(own).gather(np.nan_to_num(self.amounts[:, own]).argmax(axis=1))
            for name, own in mine.items()
        }

    def take(self, decisions: np.ndarray) -> "Log":
        """The decisions marked true. The labels stay, so parts of a steps log agree on its actions."""
        index = np.flatnonzero(decisions)
        return self._gathered(index, np.diff(self.person[index], prepend=-1) > 0)

    def copies(self, people: np.ndarray) -> "Log":
        """New people, numbered from 0, with the decisions of those at these places."""
        lengths = np.bincount(self.person)[people]
        index = runs(np.flatnonzero(self.new_person)[people], lengths)
        log = self._gathered(index, self.new_person[index])
        return replace(log, keys=log.keys.with_columns(person=log.person))

    def _gathered(self, index: np.ndarray, new_person: np.ndarray) -> "Log":
        first, size, option, rows = self.first[index], self.size[index], self.option, index
        if self.layout == "options":
            rows = runs(first, size)
            first, option = np.cumsum(size) - size, option[rows]
        answers = self.answers
        return replace(
            self,
            answers=None if answers is None else answers[runs((np.cumsum(self.size) - self.size)[index], size)],
            origins=None,
            weight=None if self.weight is None else self.weight[index],
            outcome=None if self.outcome is None else self.outcome[index],
            keys=self.keys[index],
            new_person=new_person,
            new_episode=new_person | (np.diff(np.cumsum(self.new_episode)[index], prepend=0) > 0),
            first=first,
            size=size,
            chosen=self.chosen[index],
            reward=self.reward[index],
            option=option,
            features={name: values.gather(rows) for name, values in self.features.items()},
        )


def in_order(parts: Iterable[str]) -> list[str]:
    """The parts of an action that has only places for them sort by number."""
    names = list(parts)
    return sorted(names, key=int) if all(map(str.isdecimal, names)) else names


def runs(first: np.ndarray, size: np.ndarray) -> np.ndarray:
    """`range(first[i], first[i] + size[i])` for each `i`, end to end."""
    return np.repeat(first - (np.cumsum(size) - size), size) + np.arange(size.sum())
