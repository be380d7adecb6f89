"""Which known person may have made some anonymous decisions."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from penchant.analysis.watching import BLOCK, Watched, blocks, log_likelihoods, need_answers, need_people, strangers
from penchant.errors import InputError
from penchant.formats.tables import Table
from penchant.learning.chunks import Decisions
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords
from penchant.methods.arrays import decisions_of
from penchant.methods.model import Model
from penchant.progress import part_of, showing

FIRST_STRETCH, HOPELESS = 128, 40.0
"""After each stretch of decisions, a candidate who is this many nats behind the last of the top few is dropped."""


def recognise(
    model: Model,
    known: "Table | Log",
    anonymous: "Table | Log",
    *,
    top: int = 5,
    new: float = 0.1,
    progress: bool = True,
    **roles: Unpack[RoleKeywords],
) -> pl.DataFrame:
    """For each person in `anonymous`: the likeliest people in `known`, and someone new, whose `candidate` is blank.

    `new` is the chance of someone new before any decision is seen. The known people share the rest equally.
    """
    need_people(model, "recognise anyone")
    if not 0 <= new < 1 or top < 1:
        raise InputError(f"--new is {new} and --top is {top}. They must be at least 0 and below 1, and at least 1.")
    known, anonymous = model.read(known, roles), model.read(anonymous, roles, one_person=True)
    need_answers(known)
    need_answers(anonymous)
    count, decisions, found = len(known.people), decisions_of(anonymous, model.encoder, model.method.shape), []
    with np.errstate(divide="ignore"):
        prior = np.log(np.append(np.full(count, (1 - new) / count), new))
    with showing("Recognising", progress) as advance:
        states = np.vstack([Watched.of(model, known, part_of(advance, 0.1)).states, strangers(model, 1)])
        rows = np.minimum(decisions.lengths, FIRST_STRETCH) * decisions.shape.widest + states.shape[1] / 8
        for some in blocks(rows * len(states)):
            scores = _weighed(model, decisions.of_people(some), states, prior, top)
            chances = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
            order = np.argsort(-scores, axis=1, kind="stable")
            who, rank = np.nonzero((order == count) | (np.cumsum(order < count, axis=1) <= top))
            found.append((some[who], order[who, rank], chances[who, order[who, rank]]))
            advance(0.9 * len(some) / len(rows))
    who, candidate, probability = map(np.concatenate, zip(*found, strict=True))
    table = pl.DataFrame(
        {
            "person": anonymous.people.gather(who),
            "candidate": known.people.extend_constant(None, 1).gather(candidate),
            "probability": probability,
        }
    )
    return table.select(
        "person", pl.int_range(1, pl.len() + 1).over("person").alias("rank"), "candidate", "probability"
    )


def _weighed(model: Model, decisions: Decisions, candidates: np.ndarray, prior: np.ndarray, top: int) -> np.ndarray:
    """(person, candidate): the log of the prior, plus the log-likelihood of the decisions as that candidate's next."""
    scores = np.tile(prior, (len(decisions.starts), 1))
    who, candidate = np.nonzero(np.isfinite(scores))
    states, done = candidates[candidate], 0
    while len(who):
        lengths = np.minimum(decisions.lengths[who] - done, stretch := min(max(done, FIRST_STRETCH), 4096))
        for some in blocks(lengths * decisions.shape.widest, BLOCK):
            next_ones = replace(decisions, starts=decisions.starts[who[some]] + done, lengths=lengths[some])
            each = log_likelihoods(model, next_ones, moved := states[some])
            scores[who[some], candidate[some]] += np.add.reduceat(each, np.cumsum(lengths[some]) - lengths[some])
            states[some] = moved
        done += stretch
        unfinished, bar = decisions.lengths[who] > done, np.sort(scores[:, :-1], axis=1)[:, -min(top, len(prior) - 1)]
        dropped = unfinished & (scores[who, candidate] < bar[who] - HOPELESS) & (candidate < len(prior) - 1)
        scores[who[dropped], candidate[dropped]] = -np.inf
        who, candidate, states = (each[unfinished & ~dropped] for each in (who, candidate, states))
    return scores
