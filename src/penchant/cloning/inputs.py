"""A policy's columns, and how their values become the numbers and codes that its network reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.log import cells
from penchant.log.encoding import MOST_LABELS, Number
from penchant.worlds.observations import Column

MOST_LEVELS, REACH = 256, 1e4
"""The widest range of whole numbers that a table's column gets codes for; the bound on a standardised number."""


@dataclass(frozen=True)
class Input:
    """A whole number from `low` to `low + count - 1` has a code too. Text has only a code: its place in `labels`."""

    name: str
    low: int = 0
    count: int = 0
    centre: float = 0.0
    scale: float = 1.0
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, values: pl.Series, declared: Column | None) -> "Input":
        if values.dtype == pl.String:
            common = values.fill_null("").rename("label").value_counts().sort("count", "label", descending=True)
            labels = tuple(sorted(common["label"].head(MOST_LABELS)))
            return cls(name, count=len(labels), labels=labels)
        known, low, count = values.drop_nulls().to_numpy(), 0, 0
        if declared is not None:
            low, count = declared.low, declared.count * (declared.count <= MOST_LABELS)
        elif len(known) and not (known % 1).any() and np.ptp(known) < MOST_LEVELS:
            low, count = int(known.min()), int(np.ptp(known)) + 1
        if count:
            return cls(name, low, count, low + (count - 1) / 2, max(count / 4, 0.5))
        # A demonstrator may spend most steps in one spot, and what matters is how they got there.
        number = Number.of(name, values.to_numpy())
        return cls(name, centre=number.centre, scale=max(number.scale, float(known.std()) if len(known) else 0))

    @cached_property
    def places(self) -> dict[str, int]:
        return {label: place for place, label in enumerate(self.labels)}

    def raw(self, values: Sequence[Any] | np.ndarray) -> Any:
        """As floats. A gap, or a label that is new, is NaN."""
        try:
            if self.labels:
                return [self.places.get(cells.one_label(value), np.nan) for value in values]
            return values if np.asarray(values).dtype.kind in "biuf" else list(map(cells.one_number, values))
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.name!r} holds {values!r:.60}. It must be a number, or None if unknown.") from error


@dataclass(frozen=True)
class Inputs:
    columns: tuple[Input, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def vocabulary(self) -> int:
        """Each column's codes are followed by one for a gap. Code 0 is nobody in particular."""
        return 1 + sum(column.count + 1 for column in self.columns)

    def encoded(self, rows: np.ndarray, person: Any = 0) -> tuple[np.ndarray, np.ndarray]:
        """A whole number beyond its column's range takes the nearest code. `person` counts from 1."""
        centres, scales, lows, counts, firsts = self.arrays
        gaps, codes = np.isnan(rows), np.empty((len(rows), rows.shape[1] + 1), np.int32)
        levels = np.minimum(np.maximum(rows - lows, 0), counts - 1)
        codes[:, 1:] = np.where(gaps, firsts + counts, np.where(counts > 0, firsts + levels, 0))
        codes[:, 0] = (person > 0) * (self.vocabulary - 1) + person
        numbers = np.minimum(np.maximum((rows - centres) / scales, -REACH), REACH)
        return np.where(gaps, 0, numbers).astype(np.float32), codes

    @cached_property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """Each column's centre, scale, lowest level, count of levels and first code."""
        own = [(each.centre, np.inf if each.labels else each.scale, each.low, each.count) for each in self.columns]
        centres, scales, lows, counts = np.array(own, float).reshape(-1, 4).T
        return centres, scales, lows, counts, np.cumsum(counts + 1) - counts
