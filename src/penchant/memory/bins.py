"""Intervals for a continuous variable, made as its values arrive."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np


class Interval(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:.4g} to {self.high:.4g}"

    @property
    def middle(self) -> float:
        return self.low / 2 + self.high / 2


class Bins:
    """Intervals never change, so episodes never need sorting again. One of no width is known by its number alone."""

    def __init__(self, wanted: int) -> None:
        self.wanted, self.lows, self.highs = wanted, list[float](), list[float]()

    def label(self, place: int) -> float | Interval:
        low, high = self.lows[place], self.highs[place]
        return low if low == high else Interval(low, high)

    def start_with(self, values: np.ndarray) -> None:
        """Bins of equal mass or, if there are few distinct values, one for each."""
        distinct = np.unique(values)
        if len(distinct) > 2 * self.wanted:
            edges = np.unique(np.quantile(values, np.linspace(0, 1, self.wanted + 1), method="nearest"))
            self.lows, self.highs = edges[:-1].tolist(), edges[1:].tolist()
        else:
            self.lows, self.highs = distinct.tolist(), distinct.tolist()

    def of(self, value: float, learning: bool) -> float | Interval:
        """A value between the bins opens a new one, as wide as the range so far suggests. A cue takes the nearest."""
        place = bisect_right(self.lows, value) - 1
        if place >= 0 and value <= self.highs[place]:
            return self.label(place)
        below = self.highs[place] if place >= 0 else -np.inf
        above = self.lows[place + 1] if place + 1 < len(self.lows) else np.inf
        if not learning:
            return self.label(place if value - below <= above - value else place + 1) if self.lows else value
        reach = (max([value, *self.highs[-1:]]) / 2 - min([value, *self.lows[:1]]) / 2) / self.wanted
        reach *= len(self.lows) >= self.wanted / 2
        self.lows.insert(place + 1, max(value - reach, float(np.nextafter(below, value))))
        self.highs.insert(place + 1, min(value + reach, float(np.nextafter(above, value))))
        return self.label(place + 1)
