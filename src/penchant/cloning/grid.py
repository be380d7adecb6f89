"""The states of a task whose columns are all whole numbers or labels."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

OFTEN = 0.3


@dataclass(frozen=True)
class Grid:
    """Every combination of the columns' values, which count from 0. A state is its place among them."""

    counts: tuple[int, ...]

    @cached_property
    def rows(self) -> np.ndarray:
        return np.indices(self.counts).reshape(len(self.counts), math.prod(self.counts)).T

    def states(self, rows: np.ndarray) -> np.ndarray:
        """A value beyond its column's range stops at the edge."""
        return np.ravel_multi_index(tuple(np.moveaxis(rows, -1, 0)), self.counts, mode="clip")

    def seen_through(self, columns: np.ndarray) -> np.ndarray:
        """Each state with all but the marked columns blanked."""
        return self.states(self.rows * columns)


@dataclass(frozen=True)
class Moves:
    """Steps whose next state is known."""

    before: np.ndarray
    action: np.ndarray
    after: np.ndarray

    def changes(self, grid: Grid) -> np.ndarray:
        return grid.rows[self.after] - grid.rows[self.before]

    def lively(self, grid: Grid) -> np.ndarray:
        """The columns that say where one is: those that change often, or only ever by one."""
        changes = np.abs(self.changes(grid))
        rates = (changes > 0).mean(axis=0)
        return (rates >= OFTEN * rates.max()) | ((changes.max(axis=0) == 1) & (np.array(grid.counts) > 2))
