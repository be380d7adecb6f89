"""Synthetic people. Each answer is drawn from the model's prediction, and then taught to it.

That is the same as drawing a person from the population and letting them decide, and it needs no more of a method than
that it predicts.
"""

from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from penchant.analysis.watching import strangers
from penchant.errors import InputError, check_seed
from penchant.formats.tables import Table
from penchant.learning.chunks import CHOSEN, PADDING, REWARD, WEIGHT, Decisions
from penchant.log.log import Log, runs
from penchant.log.roles import RoleKeywords
from penchant.log.tidying import table_of
from penchant.methods.arrays import decisions_of
from penchant.methods.model import Model
from penchant.progress import Advance, showing, silent

MOST_OPTIONS = 50_000_000


def sample(
    model: Model,
    log: "Table | Log",
    *,
    people: int | None = None,
    seed: int = 0,
    progress: bool = True,
    **roles: Unpack[RoleKeywords],
) -> pl.DataFrame:
    """A log of made-up people, who face the situations of the log's people in turn. By default there are as many."""
    check_seed(seed)
    log = model.read(log, roles)
    people = len(log.people) if people is None else people
    if not 0 < people <= (most := MOST_OPTIONS * len(log.people) // log.size.sum()):
        raise InputError(f"--people is {people:,}. For this log it must be from 1 to {most:,}.")
    log = log.copies(np.arange(people) % len(log.people))
    decisions = decisions_of(log, model.encoder, model.method.shape)
    with showing("Sampling", progress) as advance:
        act_out(model, decisions, np.random.default_rng(seed), advance)
    answers = None if decisions.answers is None else decisions.answers[:-1]
    if answers is not None and model.roles.continuous:
        centres, scales = model.encoder.amount_units
        answers = (centres + scales * answers.reshape(len(log), -1)).ravel()
    reward = np.where(np.isnan(decisions.heads[:-1, REWARD]), np.nan, log.reward)
    return table_of(replace(log, chosen=decisions.heads[:-1, CHOSEN].astype(int), answers=answers, reward=reward))


def act_out(model: Model, decisions: Decisions, rng: np.random.Generator, advance: Advance = silent) -> None:
    """Overwrite these people's answers with those of strangers drawn from the model."""
    states, longest = strangers(model, len(decisions.starts)), decisions.lengths.max()
    for time in range(longest):
        present = np.flatnonzero(decisions.lengths > time)
        now = replace(decisions, starts=decisions.starts[present] + time, lengths=np.ones(len(present), int))
        answer_at_random(model, now, model.runner.replay(now, states[present], silent), rng)
        model.runner.replay(now, moved := states[present], silent)
        states[present] = moved
        advance(1 / longest)


def answer_at_random(model: Model, decisions: Decisions, predicted: np.ndarray, rng: np.random.Generator) -> None:
    """In place. A reward is known only for the answer that was really given."""
    index, heads = decisions.index(), decisions.heads
    size = decisions.size[index]
    if decisions.answers is None:
        first, race = np.cumsum(size) - size, np.log(predicted) + rng.gumbel(size=len(predicted))
        chosen = np.flatnonzero(race == np.repeat(np.maximum.reduceat(race, first), size)) - first
        same = heads[index, CHOSEN] == chosen
    else:
        entries, chosen = runs(decisions.answers_from(index), size), 0 * size
        drawn = _answers(model, predicted, rng)
        drawn = drawn if model.roles.continuous else drawn + 0 * decisions.answers[entries]
        same = np.logical_and.reduceat((drawn == decisions.answers[entries]) | np.isnan(drawn), np.cumsum(size) - size)
        same &= heads[index, CHOSEN] != PADDING
        decisions.answers[entries] = drawn
    heads[index[~same], REWARD] = np.nan
    heads[index, CHOSEN], heads[index, WEIGHT] = chosen, size > (decisions.answers is None)


def _answers(model: Model, predicted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if model.roles.continuous:
        return model.encoder.encode_amounts(
            np.reshape(model.density(predicted).sample(rng), (len(predicted), -1))
        ).ravel()
    if not model.roles.compound:
        return 1.0 * (rng.random(len(predicted)) < predicted)
    parts = np.array([label.partition("=")[0] for label in model.actions])
    race = (np.log(predicted) + rng.gumbel(size=len(predicted))).reshape(-1, len(parts))
    for part in set(parts):
        race[:, parts == part] -= race[:, parts == part].max(axis=1, keepdims=True)
    return 1.0 * (race == 0).ravel()
