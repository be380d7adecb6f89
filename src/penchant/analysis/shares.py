"""Each option's share among a log's people, and how far off it might be."""

from typing import NamedTuple

import numpy as np
import polars as pl

from penchant.analysis.effects import Effects
from penchant.analysis.profiles import Z
from penchant.analysis.watching import Watched, expectations
from penchant.log.log import Log
from penchant.methods.arrays import decisions_of
from penchant.methods.tuning import softmax

DRAWS = 40_000


class Shares(NamedTuple):
    labels: pl.Series
    values: np.ndarray
    slopes: np.ndarray
    """(option, term): how each moves with the population's mean effects."""
    rival: np.ndarray
    """What the regression's population would do."""

    @classmethod
    def of(cls, regression: Effects, watched: Watched, log: Log, table: pl.DataFrame) -> "Shares":
        """`table` has questions for each person of `log`. People count equally, unless they have survey weights."""
        model = regression.model
        asked = model.read(table, {})
        questions = decisions_of(asked, model.encoder, model.method.shape).as_questions()
        decision, option = np.repeat(np.arange(len(asked)), asked.size), asked.option[asked.offered()]
        x = regression.design.matrix(questions, questions.index())
        values, rival = expectations(model, questions, watched.states.copy()), _by_regression(regression, asked, x)
        if model.roles.continuous:
            centres, slope = model.encoder.amount_units[:, option]
            values, rival = centres + slope * values, centres + slope * rival
        else:
            offered = True if questions.answers is None else ~np.isnan(questions.answers[:-1])
            values, rival, slope = values * offered, rival * offered, values * (1 - values) * offered
        if asked.layout == "options" and asked.answers is None:
            x, slope = x - np.add.reduceat(values[:, None] * x, asked.first)[decision], values
        importance = np.bincount(log.person, log.weight) / np.bincount(log.person)
        weight = (importance / importance.sum() / np.bincount(asked.person))[asked.person][decision]

        def mean(each: np.ndarray) -> np.ndarray:
            return np.bincount(option, weight * each, len(asked.labels))

        slopes = np.array([mean(slope * (own[decision] if asked.layout == "steps" else own)) for own in x.T])
        return cls(asked.labels.rename("option"), mean(values), slopes.reshape(-1, len(asked.labels)).T, mean(rival))

    def reach(self, regression: Effects) -> np.ndarray:
        """Half a 90% interval. It allows for doubt about mean effects, and for the model and regression disagreeing."""
        variances, steps = np.full(len(self.values), np.nan), bool(regression.model.actions)
        terms = self.slopes.shape[1]
        for action, population in zip(regression.actions, regression.populations, strict=True):
            own = [action] if steps else slice(None)
            variances[own] = ((self.slopes[own] @ population.doubt[:terms, :terms]) * self.slopes[own]).sum(axis=1)
        return Z * np.sqrt(variances + (self.values - self.rival) ** 2)


def on_odds(shares: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An interval that is even in log-odds, so that it stays between 0 and 1."""
    factor = np.exp(np.minimum(reach / np.maximum(shares * (1 - shares), 1e-12), 30))
    return shares / (shares + (1 - shares) * factor), shares / (shares + (1 - shares) / factor)


def _by_regression(regression: Effects, asked: Log, x: np.ndarray) -> np.ndarray:
    """For each option. Every decision is put to a few people drawn from the population, the same each time."""
    rng, option, rounds = np.random.default_rng(0), asked.option[asked.offered()], min(max(DRAWS // len(asked), 1), 200)
    decision, total, terms = np.repeat(np.arange(len(asked)), asked.size), np.zeros(len(option)), x.shape[1]
    for action, population in zip(regression.actions, regression.populations, strict=True):
        rows = np.flatnonzero(option == action) if asked.layout == "steps" else slice(None)
        own = x[decision[rows]] if asked.layout == "steps" else x
        centre, loadings = (
            own @ population.mean[:terms],
            own @ np.linalg.cholesky(population.covariance[:terms, :terms]),
        )
        for _ in range(1 if asked.roles.continuous else rounds):
            utility = centre + (loadings * rng.standard_normal((len(asked), terms))[decision[rows]]).sum(axis=1)
            if asked.roles.continuous:
                total[rows] = centre
            elif asked.layout == "options" and asked.answers is None:
                total += softmax(utility, asked.size) / rounds
            else:
                total[rows] += (1 + np.tanh(utility / 2)) / (2 * rounds)
    return total
