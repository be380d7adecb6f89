"""A predicted amount: a mixture of Gaussians, in the user's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from penchant.errors import InputError

LEVEL, HALVINGS = 0.9, 36
WIDEST = 80.0
"""A bound on a log-spread, which a network can overshoot far from its training data."""


@dataclass(frozen=True, repr=False)
class Density:
    """`log_shares` is (..., component); `means` and `spreads` are (..., component, dimension).

    Figures of a lone action that is one number are floats.
    """

    log_shares: np.ndarray
    means: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, figures: np.ndarray, centres: Any, scales: Any) -> "Density":
        """From a network's figures, which are about standardised amounts."""
        count, figures = figures.shape[-1] // (1 + 2 * len(centres)), np.asarray(figures, float)
        means, log_spreads = np.moveaxis(figures[..., count:].reshape(*figures.shape[:-1], 2, count, -1), -3, 0)
        log_shares = figures[..., :count] - np.logaddexp.reduce(figures[..., :count], axis=-1, keepdims=True)
        return cls(log_shares, centres + scales * means, scales * np.exp(np.minimum(log_spreads, WIDEST)))

    def __repr__(self) -> str:
        return "Density(mean {}, 90% from {} to {})".format(
            *(np.round(own, 4) for own in (self.mean, self.low, self.high))
        )

    @property
    def mean(self) -> Any:
        return _plain((np.exp(self.log_shares)[..., None] * self.means).sum(axis=-2))

    @property
    def mode(self) -> Any:
        """The mean of the component whose mean is likeliest."""
        heights = [self.log_density(centre) for centre in np.moveaxis(self.means, -2, 0)]
        return _plain(self._of_component(self.means, np.argmax(heights, axis=0)))

    @cached_property
    def low(self) -> Any:
        return self.quantile((1 - LEVEL) / 2)

    @cached_property
    def high(self) -> Any:
        return self.quantile((1 + LEVEL) / 2)

    def quantile(self, share: float) -> Any:
        """Of each dimension by itself. It lies between its components' own."""
        from scipy.special import ndtri

        if not 0 < share < 1:
            raise InputError(f"The share is {share}. It must lie between 0 and 1.")
        own = self.means + self.spreads * ndtri(share)
        low, high = own.min(axis=-2), own.max(axis=-2)
        for _ in range(HALVINGS):
            below = self.shares_below(middle := (low + high) / 2) < share
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return _plain((low + high) / 2)

    def shares_below(self, amounts: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr

        return (np.exp(self.log_shares)[..., None] * ndtr(self._errors(amounts))).sum(axis=-2)

    def log_density(self, amounts: Any) -> Any:
        """A dimension that is NaN is left out."""
        each = self._errors(amounts) ** 2 / 2 + np.log(self.spreads * np.sqrt(2 * np.pi))
        return np.logaddexp.reduce(self.log_shares - np.nansum(each, axis=-1), axis=-1)

    def sample(self, rng: np.random.Generator) -> Any:
        drawn = (self.log_shares + rng.gumbel(size=self.log_shares.shape)).argmax(axis=-1)
        return _plain(rng.normal(self._of_component(self.means, drawn), self._of_component(self.spreads, drawn)))

    def _errors(self, amounts: Any) -> np.ndarray:
        return (np.atleast_1d(np.asarray(amounts, float))[..., None, :] - self.means) / self.spreads

    @staticmethod
    def _of_component(values: np.ndarray, component: Any) -> np.ndarray:
        return np.take_along_axis(values, np.asarray(component)[..., None, None], axis=-2)[..., 0, :]


def _plain(values: np.ndarray) -> Any:
    return float(values[0]) if values.shape == (1,) else values
