"""Encoded decisions, and the fixed-shape chunks in which compiled code takes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

PADDING = -1
"""As a decision's index or its pick: there is none."""
CHOSEN, REWARD, NEW_PERSON, NEW_EPISODE, WEIGHT, PERSON, SITUATION = range(7)
"""The columns of a decision's head. Its situation fills the rest."""
USUAL_WIDTH = 32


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

    @property
    def head(self) -> int:
        return SITUATION + self.situation.numbers + self.situation.texts

    @property
    def row(self) -> int:
        return 1 + self.directed + self.option.numbers + self.option.texts

    def width_for(self, options: int) -> int:
        """Option counts are rounded up to a few widths, since each width is compiled."""
        usual = min(self.widest, USUAL_WIDTH)
        if options <= usual:
            return usual
        width = 1 << (options - 1).bit_length()
        return min(width, self.widest) if options <= self.widest else width


class Chunk(NamedTuple):
    """`heads` is (column, time, lane) and `options` is (column, option, time, lane)."""

    heads: Any
    options: Any

    @classmethod
    def of_rows(cls, heads: Any, options: Any) -> "Chunk":
        """From the order that `Decisions.rows` gives."""
        return cls(heads.transpose(2, 0, 1), options.transpose(3, 2, 0, 1))

    @property
    def identity(self) -> Any:
        return self.options[0]

    @property
    def offered(self) -> Any:
        return self.identity > 0

    @property
    def answered(self) -> Any:
        return self.heads[CHOSEN] >= 0

    @property
    def picked(self) -> Any:
        return np.arange(self.options.shape[1])[:, None, None] == self.heads[CHOSEN]


Rows = tuple[np.ndarray, np.ndarray]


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

    @classmethod
    def of_one(cls, shape: Shape, decision: np.ndarray) -> "Decisions":
        """From a head and its options' rows, end to end."""
        heads, options = decision[None, : shape.head], decision[shape.head :].reshape(-1, shape.row)
        zero = np.zeros(1, int)
        return cls(shape, heads, options, zero, zero + np.count_nonzero(options[:, 0]), zero, zero + 1)

    @cached_property
    def count(self) -> float:
        return float(self.heads[self.index(), WEIGHT].sum(dtype=np.float64))

    def of_people(self, people: np.ndarray) -> "Decisions":
        return Decisions(
            self.shape, self.heads, self.options, self.first, self.size, self.starts[people], self.lengths[people]
        )

    def index(self) -> np.ndarray:
        """Every decision of these people, person after person."""
        before = np.cumsum(self.lengths) - self.lengths
        return np.repeat(self.starts - before, self.lengths) + np.arange(self.lengths.sum())

    def rows(self, index: np.ndarray) -> Rows:
        """The decisions at a (time, lane) index."""
        size = self.size[index][..., None]
        place = np.arange(self.shape.width_for(int(size.max())))
        entries = np.where(place < size, self.first[index][..., None] + place, PADDING)
        return self.heads.take(index, axis=0), self.options.take(entries, axis=0)

    def stream(self, length: int, lanes: int, rng: np.random.Generator) -> Iterator[Rows]:
        """Chunks without end. People are shuffled into a ring, which the lanes walk round, evenly spaced."""
        ring = self.of_people(rng.permutation(len(self.starts))).index()
        place = np.arange(length)[:, None] + np.arange(lanes) * len(ring) // lanes
        while True:
            yield self.rows(ring[place % len(ring)])
            place += length


def lanes_for(lanes: int, width: int) -> int:
    """Fewer lanes where decisions are wide, so that a chunk's memory is bounded."""
    return max(1, lanes >> ((width - 1) // USUAL_WIDTH).bit_length())
