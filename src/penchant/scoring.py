"""Metrics, their intervals, and folds. Arrays in, numbers out."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np

from penchant.density import LEVEL, Density

RESAMPLES, MOST_GROUPS = 1000, 2048
CALIBRATION_BINS = 10
SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval, from resampling people."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        """With one person there is nobody to resample, and so no interval to show."""
        spec = spec or ".3f"
        return f"{self.value:{spec}}" + (f" [{self.low:{spec}}, {self.high:{spec}}]" if self.low < self.high else "")


@dataclass(frozen=True)
class Figures:
    """How each decision was predicted. `means` names those that are reported, with their titles."""

    means: ClassVar[dict[str, str]]
    log_loss: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        each = (np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(parts[0]))
        return type(parts[0])(*each)

    def take(self, which: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))


@dataclass(frozen=True)
class Scores(Figures):
    """Ties share their credit, so that option order earns nothing."""

    means: ClassVar = {"log_loss": "log-loss", "top1": "top-1", "top3": "top-3"}
    top1: np.ndarray
    top3: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True)
class AmountScores(Figures):
    """The log-loss is minus the log-density. The others are means over the action's dimensions."""

    means: ClassVar = {"log_loss": "log-loss", "squared_error": "squared error", "coverage": "90% coverage"}
    squared_error: np.ndarray
    coverage: np.ndarray

    @classmethod
    def of(cls, density: Density, amounts: np.ndarray) -> "AmountScores":
        counts = np.maximum((~np.isnan(amounts)).sum(axis=1), 1)
        covered = np.abs(density.shares_below(amounts) - 0.5) <= LEVEL / 2
        errors = np.nansum((density.mean - amounts) ** 2, axis=1)
        return cls(-density.log_density(amounts), errors / counts, covered.sum(axis=1) / counts)


def score(probabilities: np.ndarray, starts: np.ndarray, chosen: np.ndarray) -> Scores:
    """Score decisions whose options are `probabilities[starts[i]:starts[i + 1]]`, and pick `chosen[i]`."""
    firsts, sizes = starts[:-1], np.diff(starts)
    given = probabilities[firsts + chosen]
    beside = np.repeat(given, sizes)
    above = np.add.reduceat(probabilities > beside, firsts, dtype=np.int64)
    level = np.add.reduceat(probabilities == beside, firsts, dtype=np.int64)
    return Scores(
        log_loss=-np.log(np.maximum(given, SMALLEST_PROBABILITY)),
        top1=np.clip((1 - above) / level, 0, 1),
        top3=np.clip((3 - above) / level, 0, 1),
        confidence=np.maximum.reduceat(probabilities, firsts),
    )


def score_each(probabilities: np.ndarray, starts: np.ndarray, answers: np.ndarray) -> Scores:
    """Score decisions whose options are each taken or not. An answer of NaN marks an option that is not on offer.

    The log-loss is the mean over options. Top-k is whether any of the k likeliest was taken.
    """
    firsts, sizes, offered = starts[:-1], np.diff(starts), ~np.isnan(answers)
    losses = -np.log(np.maximum(np.where(answers > 0, probabilities, 1 - probabilities), SMALLEST_PROBABILITY))
    counts = np.maximum(np.add.reduceat(offered, firsts, dtype=np.int64), 1)
    best = np.maximum.reduceat(probabilities * (answers > 0), firsts)
    above = np.add.reduceat(probabilities * offered > np.repeat(best, sizes), firsts, dtype=np.int64)
    top1, top3 = (1.0 * ((above < most) & (best > 0)) for most in (1, 3))
    confidence = np.maximum.reduceat(probabilities * offered, firsts)
    return Scores(np.add.reduceat(losses * offered, firsts) / counts, top1, top3, confidence)


def mean(values: np.ndarray, people: np.ndarray, weights: np.ndarray | float = 1.0) -> Estimate:
    """The mean over decisions. Pass the difference between two methods for a paired interval."""
    _, person = np.unique(people, return_inverse=True)
    totals = _resampled(
        np.stack([np.bincount(person, weights * values), np.bincount(person, weights + 0.0 * person)], axis=1)
    )
    return _estimate(totals[:, 0] / totals[:, 1])


def calibration_error(scores: Scores, people: np.ndarray, weights: np.ndarray | float = 1.0) -> Estimate:
    """The mean gap between the top pick's probability and its hit rate, over bins of equal mass."""
    _, person = np.unique(people, return_inverse=True)
    cell = person * CALIBRATION_BINS + confidence_bins(scores)
    gaps = np.bincount(cell, weights * (scores.confidence - scores.top1), (person.max() + 1) * CALIBRATION_BINS)
    totals = _resampled(
        np.column_stack([gaps.reshape(-1, CALIBRATION_BINS), np.bincount(person, weights + 0.0 * person)])
    )
    bin_gaps = totals[:, :-1] / totals[:, -1:]
    # Absolute gaps are biased upwards under resampling, so the interval comes from how far they can move.
    value, reach = np.abs(bin_gaps[0]).sum(), np.quantile(np.abs(bin_gaps[1:] - bin_gaps[0]).sum(axis=1), 0.95)
    return Estimate(float(value), float(max(0.0, value - reach)), float(min(1.0, value + reach)))


def confidence_bins(scores: Scores) -> np.ndarray:
    return np.searchsorted(
        np.quantile(scores.confidence, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]), scores.confidence
    )


def deal_folds(people: int, folds: int, seed: int) -> np.ndarray:
    """The fold of each person. Folds differ in size by at most one."""
    return np.random.default_rng(seed).permutation(people) % folds


def _resampled(per_person: np.ndarray) -> np.ndarray:
    """Column totals: first of the people as they are, then of each resample. Many people are resampled in groups."""
    groups = min(len(per_person), MOST_GROUPS)
    totals = np.column_stack([np.bincount(np.arange(len(own)) % groups, own) for own in per_person.T])
    return _counts(groups) @ totals


@lru_cache(maxsize=4)
def _counts(groups: int) -> np.ndarray:
    drawn = np.random.default_rng(0).integers(groups, size=(RESAMPLES, groups)) + groups * np.arange(RESAMPLES)[:, None]
    return np.vstack([np.ones(groups), np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)])


def _estimate(figures: np.ndarray) -> Estimate:
    low, high = np.quantile(figures[1:], [0.025, 0.975])
    return Estimate(float(figures[0]), float(low), float(high))
