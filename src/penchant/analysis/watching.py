"""A model watching people decide: what it predicted, and how well."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from penchant.errors import InputError
from penchant.learning.chunks import CHOSEN, Decisions
from penchant.log.log import Log, runs
from penchant.methods.arrays import decisions_of
from penchant.methods.model import Model
from penchant.progress import Advance, silent

BLOCK = 1_000_000
"""About how many options are worked on at once, where a question multiplies decisions."""


@dataclass(frozen=True)
class Watched:
    """People as they stand at the end of a log, and the log-likelihood of each decision that led there."""

    decisions: Decisions
    states: np.ndarray
    log_likelihoods: np.ndarray

    @classmethod
    def of(cls, model: Model, log: Log, advance: Advance = silent) -> "Watched":
        decisions, states = decisions_of(log, model.encoder, model.method.shape), strangers(model, len(log.people))
        return cls(decisions, states, log_likelihoods(model, decisions, states, advance))


def strangers(model: Model, count: int) -> np.ndarray:
    return np.zeros((count, model.runner.state_size), np.float32)


def log_likelihoods(
    model: Model, decisions: Decisions, states: np.ndarray | None, advance: Advance = silent
) -> np.ndarray:
    """Of each decision in `decisions.index()`, given those before it. A question's is 0. `states` move on."""
    index, predicted = decisions.index(), model.runner.replay(decisions, states, advance)
    size, chosen = decisions.size[index], decisions.heads[index, CHOSEN].astype(int)
    first = np.cumsum(size) - size
    if decisions.answers is None:
        return np.where(chosen >= 0, np.log(predicted[first + np.maximum(chosen, 0)]), 0)
    answers = decisions.answers[runs(decisions.answers_from(index), size)]
    if model.roles.continuous:
        centres, scales = model.encoder.amount_units
        each = model.density(predicted).log_density(centres + scales * answers.reshape(len(index), -1))
    else:
        each = np.add.reduceat(np.log(np.where(answers > 0, predicted, 1 - predicted)) * ~np.isnan(answers), first)
    return np.where(chosen >= 0, each, 0)


def expectations(
    model: Model, questions: Decisions, states: np.ndarray | None, advance: Advance = silent
) -> np.ndarray:
    """For each option: its probability or, for amounts, its mean in the encoder's units."""
    predicted = model.chances(questions, states, advance)
    if not model.roles.continuous:
        return predicted
    return model.encoder.encode_amounts(np.reshape(model.density(predicted).mean, (len(predicted), -1))).ravel()


def blocks(sizes: np.ndarray, most: float = BLOCK) -> Iterator[np.ndarray]:
    """Consecutive places, whose sizes add up to about `most` at the most."""
    yield from np.split(np.arange(len(sizes)), np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // most)) + 1)


def need_people(model: Model, wanted: str) -> None:
    if not model.runner.state_size:
        raise InputError(
            f"The method {model.method.name!r} treats everyone alike, so it cannot {wanted}. Fit 'personal'."
        )


def need_answers(log: Log) -> None:
    if not log.scorable.any():
        raise InputError(f"{log.name}: no answered decision has two or more options, so there is nothing to go by.")
