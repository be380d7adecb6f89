"""Encoded decisions, and the fixed-shape chunks in which compiled code takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

PADDING = -1
"""As a decision's index or its pick: there is none."""
CHOSEN, REWARD, NEW_PERSON, NEW_EPISODE, WEIGHT, PERSON, SITUATION = range(7)
"""The columns of a decision's head. Its situation fills the rest."""
USUAL_WIDTH = 32
Rows = tuple[Any, ...]
"""Heads, options and perhaps answers, with the axes (time, lane) first."""


@dataclass(frozen=True)
class Columns:
    """A block of encoded columns: many-valued numbers, then two-valued ones, then codes of text."""

    measured: int
    quoted: int
    """How many of the measured numbers, counting from the first, take values that recur exactly."""
    binary: int
    texts: int
    vocabulary: int
    gaps: bool

    @property
    def numbers(self) -> int:
        return self.measured + self.binary


@dataclass(frozen=True)
class Shape:
    """What compiled code knows of a log.

    An option's row is its identity, its directed numbers, then `option`. Identities 1 to `named` were
    seen in training, 0 is no option, and larger ones are strangers.
    """

    situation: Columns
    option: Columns
    directed: int
    named: int
    recurring: bool
    rewarded: bool
    steps: bool
    """Whether the options are the actions of a steps log."""
    widest: int
    kind: str = "one"
    """What an answer is: `one` of the options, `several`, or `amounts`, where each option is a dimension."""

    @property
    def aligned(self) -> bool:
        """Whether every decision has every action, each in its own place."""
        return self.steps and self.kind != "one"

    @property
    def head(self) -> int:
        return SITUATION + self.situation.numbers + self.situation.texts

    @property
    def row(self) -> int:
        return 1 + self.directed + self.option.numbers + self.option.texts

    def parts_of(self, decision: Any) -> Rows:
        """One decision is its head, its options' rows and, unless one is picked, their answers, end to end."""
        width = (decision.shape[-1] - self.head) // (self.row + (self.kind != "one"))
        end = self.head + width * self.row
        options = decision[..., self.head : end].reshape(*decision.shape[:-1], width, self.row)
        parts = decision[..., : self.head], options, decision[..., end:]
        return parts[:2] if self.kind == "one" else parts

    def width_for(self, options: int) -> int:
        """Option counts are rounded up to a few widths, since each width is compiled."""
        usual = self.widest if self.aligned else min(self.widest, USUAL_WIDTH)
        if options <= usual:
            return usual
        width = 1 << (options - 1).bit_length()
        return min(width, self.widest) if options <= self.widest else width


class Chunk(NamedTuple):
    """`heads` is (column, time, lane) and `options` is (column, option, time, lane)."""

    heads: Any
    options: Any
    answers: Any = None
    """(option, time, lane), unless one option is picked: each one's own answer. It is NaN for one not on offer."""

    @classmethod
    def of_rows(cls, heads: Any, options: Any, answers: Any = None) -> "Chunk":
        """From the order that `Decisions.rows` gives."""
        return cls(
            heads.transpose(2, 0, 1),
            options.transpose(3, 2, 0, 1),
            None if answers is None else answers.transpose(2, 0, 1),
        )

    @property
    def identity(self) -> Any:
        return self.options[0]

    @property
    def offered(self) -> Any:
        return self.identity > 0 if self.answers is None else (self.identity > 0) & (self.answers == self.answers)

    @property
    def answered(self) -> Any:
        return self.heads[CHOSEN] >= 0

    @property
    def fresh(self) -> Any:
        """1 where an episode starts, as it does for a new person."""
        return (self.heads[NEW_PERSON] + self.heads[NEW_EPISODE]).clip(max=1)

    @property
    def picked(self) -> Any:
        if self.answers is not None:
            return (self.answers > 0) & self.answered
        return np.arange(self.options.shape[1])[:, None, None] == self.heads[CHOSEN]

    @property
    def unforced(self) -> Any:
        """Answered, when there was another answer to give."""
        return self.answered & (self.offered.sum(axis=0) > (self.answers is None))


@dataclass(frozen=True, eq=False)
class Decisions:
    """People's decisions, in order. `heads`, `options`, `first` and `size` each end in a row of padding."""

    shape: Shape
    heads: np.ndarray
    options: np.ndarray
    first: np.ndarray
    size: np.ndarray
    starts: np.ndarray
    """Per person: the index of their first decision."""
    lengths: np.ndarray
    answers: np.ndarray | None = None
    """Unless one option is picked: the answer of each option of each decision, end to end, then one of padding."""

    @classmethod
    def of_vectors(cls, shape: Shape, vectors: Sequence[np.ndarray]) -> "Decisions":
        """One person's decisions, each given as in `Shape.parts_of`."""
        parts = [shape.parts_of(vector) for vector in vectors]
        size = np.array([np.count_nonzero(own[1][:, 0]) for own in parts])
        heads, options = (
            np.stack([own[0] for own in parts]),
            [own[1][:count] for own, count in zip(parts, size, strict=True)],
        )
        answers = None
        if shape.kind != "one":
            answers = np.concatenate([own[2][:count] for own, count in zip(parts, size, strict=True)])
        return cls._padded(shape, heads, np.concatenate(options), size, np.array([len(parts)]), answers)

    @classmethod
    def _padded(
        cls,
        shape: Shape,
        heads: np.ndarray,
        options: np.ndarray,
        size: np.ndarray,
        lengths: np.ndarray,
        answers: np.ndarray | None,
    ) -> "Decisions":
        heads, options = (np.concatenate([rows, np.zeros((1, rows.shape[1]), np.float32)]) for rows in (heads, options))
        heads[-1, CHOSEN] = PADDING
        answers = None if answers is None else np.append(answers, np.float32(np.nan))
        first = np.append(np.cumsum(size) - size, 0)
        return cls(shape, heads, options, first, np.append(size, 0), np.cumsum(lengths) - lengths, lengths, answers)

    @cached_property
    def count(self) -> float:
        return float(self.heads[self.index(), WEIGHT].sum(dtype=np.float64))

    @property
    def usual_width(self) -> int:
        return int(np.quantile(self.size, 0.99, method="higher"))

    def of_people(self, people: np.ndarray) -> "Decisions":
        return replace(self, starts=self.starts[people], lengths=self.lengths[people])

    def gathered(self, index: np.ndarray, lengths: np.ndarray) -> "Decisions":
        """Copies of the decisions at `index`, dealt in order to new people."""
        size = self.size[index]
        answers = None if self.answers is None else self.answers[runs(self.answers_from(index), size)]
        options = self.options.take(runs(self.first[index], size), axis=0)
        return self._padded(self.shape, self.heads.take(index, axis=0), options, size, lengths, answers)

    def as_questions(self) -> "Decisions":
        """The same situations, which leave whoever faces them unchanged."""
        heads, answers = self.heads.copy(), self.answers
        heads[:, [CHOSEN, NEW_EPISODE]] = PADDING, 0
        if answers is not None:
            answers = answers * np.float32(np.nan if self.shape.kind == "amounts" else 0)
        return replace(self, heads=heads, answers=answers)

    def index(self) -> np.ndarray:
        """Every decision of these people, person after person."""
        return runs(self.starts, self.lengths)

    def rows(self, index: np.ndarray) -> Rows:
        """The decisions at a (time, lane) index."""
        size = self.size[index][..., None]
        place = np.arange(self.shape.width_for(int(size.max())))
        entries = np.where(place < size, self.first[index][..., None] + place, PADDING)
        rows = self.heads.take(index, axis=0), self.options.take(entries, axis=0)
        if self.answers is None:
            return rows
        return *rows, self.answers.take(np.where(place < size, self.answers_from(index)[..., None] + place, PADDING))

    def answers_from(self, index: np.ndarray) -> np.ndarray:
        return index * self.shape.widest if self.shape.aligned else self.first[index]

    def stream(self, length: int, lanes: int, rng: np.random.Generator) -> Iterator[Rows]:
        """Chunks without end. People are shuffled into a ring, which the lanes walk round, evenly spaced."""
        ring = self.of_people(rng.permutation(len(self.starts))).index()
        place = np.arange(length)[:, None] + np.arange(lanes) * len(ring) // lanes
        while True:
            yield self.rows(ring[place % len(ring)])
            place += length


def runs(first: np.ndarray, size: np.ndarray) -> np.ndarray:
    """`range(first[i], first[i] + size[i])` for each `i`, end to end."""
    return np.repeat(first - (np.cumsum(size) - size), size) + np.arange(size.sum())


def lanes_for(lanes: int, width: int) -> int:
    """Fewer lanes where decisions are wide, so that a chunk's memory is bounded."""
    return max(1, lanes >> ((width - 1) // USUAL_WIDTH).bit_length())
