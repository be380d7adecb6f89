"""A regression whose coefficients differ between people, who come from one Gaussian population.

Each person's posterior is Laplace's, with its mean corrected for skew. The population is fitted by EM.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from penchant.log.log import runs

ROUNDS, SWEEPS, MOST_STEPS, TOLERANCE = 7, 8, 25, 1e-3
WIDEST_MEAN, USUAL_SPREAD, NO_SPREAD = 10.0, 0.5, 1e-3
BATCH_CELLS, SWEEP_WORK = 500_000, 1e9


@dataclass(frozen=True)
class Panel:
    """Rows of regressors, decision after decision and person after person."""

    family: str
    """`softmax` over a decision's rows, or `logistic` or `gaussian` for each row."""
    x: np.ndarray
    y: np.ndarray
    size: np.ndarray
    """Per decision: its rows."""
    person: np.ndarray
    people: int


@dataclass(frozen=True)
class Population:
    mean: np.ndarray
    covariance: np.ndarray
    doubt: np.ndarray
    """The covariance of `mean` itself."""
    noise: float
    """For the Gaussian family: the variance of an answer."""

    @classmethod
    def of(cls, panel: Panel, weights: np.ndarray, varies: bool) -> "Population":
        """Unless people's coefficients may vary, it is one regression for everyone."""
        identity, noise, start = np.eye(panel.x.shape[1]), 1.0, np.zeros(panel.x.shape[1])
        if panel.family == "gaussian" and len(panel.y):
            start = np.linalg.solve(panel.x.T @ panel.x + 1e-6 * identity, panel.x.T @ panel.y)
            noise = max(np.mean((panel.y - panel.x @ start) ** 2), 1e-8)
        usual = noise * (USUAL_SPREAD if varies else NO_SPREAD) ** 2 * identity
        population, batches = cls(start, usual, 0 * identity, noise), list(_Batch.each(panel))
        modes = [np.tile(start, (len(batch.people), 1)) for batch in batches]
        sweeps = int(np.clip(SWEEP_WORK / (panel.people * len(start) ** 3), 2, SWEEPS)) if varies else 1
        for _ in range(ROUNDS):
            fits = [batch.solved(population, mode, 2) for batch, mode in zip(batches, modes, strict=True)]
            modes = [fit.mode for fit in fits]
            if panel.family == "gaussian" and len(panel.y):
                population = replace(population, noise=max(sum(fit.squares for fit in fits) / len(panel.y), 1e-8))
            for _ in range(sweeps):
                population = population._improved(
                    fits, [weights[batch.people] for batch in batches], usual if varies else None
                )
        return population

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.covariance)

    def posteriors(self, panel: Panel, beside: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some people's places, then their means, variances and covariances with the term `beside`.

        Doubt about the population's mean is included.
        """
        doubt = self.precision @ self.doubt @ self.precision
        for batch in _Batch.each(panel):
            fit = batch.solved(self, np.tile(self.mean, (len(batch.people), 1)), MOST_STEPS)
            own, borrowed = fit.covariance, fit.covariance @ doubt
            variances = np.diagonal(own, 0, 1, 2) + (borrowed * own).sum(axis=2)
            shared = own[:, beside] + _times(borrowed, own[:, beside])
            yield batch.people, np.stack([_times(own, fit.pull + self.precision @ self.mean), variances, shared])

    def given(self, evidence: np.ndarray) -> np.ndarray:
        """Each person's covariance, from their information or, if they have fewer rows than terms, its root."""
        if evidence.shape[1] == len(self.mean):
            return np.linalg.inv(evidence + self.precision)
        spread = evidence @ self.covariance
        middle = np.linalg.inv(spread @ evidence.swapaxes(1, 2) + np.eye(evidence.shape[1]))
        return self.covariance - spread.swapaxes(1, 2) @ (middle @ spread)

    def _improved(self, fits: list["_Fit"], shares: list[np.ndarray], usual: np.ndarray | None) -> "Population":
        """One step of EM, with each person's likelihood taken as Gaussian. The mean is solved for outright."""
        covariances, weights = np.concatenate([self.given(fit.evidence) for fit in fits]), np.concatenate(shares)
        pull, people, identity = np.concatenate([fit.pull for fit in fits]), weights.sum(), np.eye(len(self.mean))
        unknown = np.tensordot(weights, covariances, 1)
        learned = identity - unknown @ self.precision / people
        known = people * self.precision @ learned
        doubt = np.linalg.inv((known + known.T) / 2 + identity / WIDEST_MEAN**2)
        mean = doubt @ self.precision @ (weights @ _times(covariances, pull))
        if usual is None:
            return replace(self, mean=mean, doubt=doubt)
        gaps = _times(covariances, pull + self.precision @ mean) - mean
        scatter = (weights * gaps.T) @ gaps + unknown + people * learned @ doubt @ learned.T
        # Few people cannot tell which of many coefficients go together, or whether they differ at all.
        apart = len(mean) / 2
        scatter += apart * np.diag(np.diag(scatter)) / people + usual
        return replace(self, mean=mean, covariance=(scatter + scatter.T) / (2 * (people + apart + 1)), doubt=doubt)


class _Fit(NamedTuple):
    mode: np.ndarray
    covariance: np.ndarray
    evidence: np.ndarray
    """See `Population.given`."""
    pull: np.ndarray
    """With `evidence`, the natural parameters of the Gaussian that stands for the likelihood."""
    squares: float


@dataclass(frozen=True)
class _Batch:
    """People of similar length, as (person, row, term). Each row of padding is a decision whose regressors are 0."""

    family: str
    people: np.ndarray
    x: np.ndarray
    y: np.ndarray
    first: np.ndarray
    size: np.ndarray

    @classmethod
    def each(cls, panel: Panel) -> Iterator["_Batch"]:
        rows, terms = np.bincount(panel.person, panel.size, panel.people).astype(int), panel.x.shape[1]
        starts, opens = np.cumsum(rows) - rows, np.zeros(len(panel.y), bool)
        opens[np.cumsum(panel.size) - panel.size] = True
        waiting = np.argsort(-rows, kind="stable")
        while len(waiting):
            longest = max(rows[waiting[0]], 1)
            people = waiting[: max(1, BATCH_CELLS // (terms * max(longest, terms)))]
            people = people[3 * rows[people] + 16 >= 2 * longest]
            real, entries = np.arange(longest) < rows[people, None], runs(starts[people], rows[people])
            x, y, starting = np.zeros((*real.shape, terms)), np.zeros(real.shape), ~real
            x[real], y[real], starting[real] = panel.x[entries], panel.y[entries], opens[entries]
            first = np.flatnonzero(starting)
            yield cls(panel.family, people, x, y, first, np.diff(first, append=real.size))
            waiting = waiting[len(people) :]

    def solved(self, population: Population, mode: np.ndarray, steps: int) -> _Fit:
        """Newton's method. A step that overshoots is halved."""
        precision, noise = population.precision, population.noise

        def height(mode: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            gaps, (fit, expected) = mode - population.mean, self._likelihood(_times(self.x, mode), noise)
            return fit - ((gaps @ precision) * gaps).sum(axis=1) / 2, expected

        best, expected = height(mode)
        for done in range(steps + 1):
            x, curvature, skew = self._local(expected, noise)
            root = x * np.sqrt(curvature)[:, :, None]
            evidence = root if root.shape[1] < root.shape[2] else root.swapaxes(1, 2) @ root
            score = _times(self.x.swapaxes(1, 2), self.y - expected) / noise
            slope, covariance = score - (mode - population.mean) @ precision, population.given(evidence)
            step = _times(covariance, slope)
            if done == steps or (step * slope).sum(axis=1).max() < TOLERANCE:
                break
            for _ in range(12):
                reached, expected = height(mode + step)
                if not (worse := reached < best - 1e-9).any():
                    break
                step[worse] /= 2
            mode, best = mode + step, reached
        leverage = ((x @ covariance) * x).sum(axis=2)
        # The correction is the first term of a series, which runs away where decisions are nearly certain.
        # So it moves a mean by one standard deviation at the most.
        lean = -_times(x.swapaxes(1, 2), skew * leverage) / 2
        lean /= np.maximum(np.sqrt((lean * _times(covariance, lean)).sum(axis=1, keepdims=True)), 1)
        pull = score + _times(root.swapaxes(1, 2), _times(root, mode)) + lean
        return _Fit(mode, covariance, evidence, pull, ((self.y - expected) ** 2 + leverage).sum())

    def _likelihood(self, utility: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """Each person's log-likelihood, and each row's expected answer."""
        if self.family == "gaussian":
            return -((self.y - utility) ** 2).sum(axis=1) / (2 * noise), utility
        if self.family == "logistic":
            total = np.logaddexp(0, utility)
            return (self.y * utility - total).sum(axis=1), np.exp(utility - total)
        utility = utility - self._within(np.maximum, utility)
        odds = np.exp(utility)
        total = self._within(np.add, odds)
        return (self.y * (utility - np.log(total))).sum(axis=1), odds / total

    def _local(self, expected: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Regressors, with each row's weight in the second and in the third derivative."""
        if self.family == "gaussian":
            return self.x, np.full_like(expected, 1 / noise), 0 * expected
        if self.family == "logistic":
            return self.x, expected * (1 - expected), expected * (1 - expected) * (1 - 2 * expected)
        return self.x - self._within(np.add, expected[:, :, None] * self.x), expected, expected

    def _within(self, join: np.ufunc, values: np.ndarray) -> np.ndarray:
        joined = join.reduceat(values.reshape(-1, *values.shape[2:]), self.first)
        return np.repeat(joined, self.size, axis=0).reshape(values.shape)


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[:, :, None])[:, :, 0]
