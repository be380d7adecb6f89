"""Which situation's answer would teach most about a person.

Each likely answer to each candidate is imagined, and taught to a copy of the person. A candidate is worth as much as
those copies then disagree about the other candidates.
"""

from collections.abc import Sequence
from typing import TypeVar, Unpack

import numpy as np
import polars as pl

from penchant.analysis.sampling import answer_at_random
from penchant.analysis.watching import BLOCK, Watched, blocks, expectations, need_people
from penchant.errors import InputError
from penchant.formats.tables import Table
from penchant.learning.chunks import CHOSEN, Decisions
from penchant.log.log import Log, runs
from penchant.log.roles import RoleKeywords
from penchant.methods.model import Model
from penchant.methods.person import Person, Situation
from penchant.progress import showing, silent

Candidate = TypeVar("Candidate", bound=Situation)
MOST_ANSWERS, YARDSTICKS, MOST_CANDIDATES = 6, 24, 10_000


def ask(person: Person, candidates: Sequence[Candidate]) -> Candidate:
    """The candidate situation whose answer should teach most about this person. The person does not change."""
    model, candidates = person.model, list(candidates)
    need_people(model, "choose a question")
    _check_count(len(candidates))
    questions = Decisions.of_vectors(model.method.shape, [model.live.encoded(each)[2] for each in candidates])
    return candidates[worth(model, person.state, questions).argmax()]


def rank_questions(
    model: Model, log: "Table | Log", *, progress: bool = True, **roles: Unpack[RoleKeywords]
) -> pl.DataFrame:
    """Each person's questions, the most telling first, given all of that person's answers in the log."""
    need_people(model, "choose a question")
    log = model.read(log, roles)
    asked = np.flatnonzero(~log.answered)
    if not len(asked):
        raise InputError(f"{log.name}: there are no questions. Add the candidates, with the answer left blank.")
    groups = np.split(asked, np.flatnonzero(np.diff(log.person[asked])) + 1)
    _check_count(max(map(len, groups)))
    watched, values = Watched.of(model, log), []
    with showing("Weighing questions", progress) as advance:
        for own in groups:
            questions = watched.decisions.gathered(own, np.array([len(own)])).as_questions()
            values.append(worth(model, watched.states[log.person[own[0]]], questions))
            advance(len(own) / len(asked))
    table = log.keys[asked].with_columns(worth=np.concatenate(values))
    rank = pl.col("worth").rank("ordinal", descending=True).over("person")
    return table.with_columns(rank=rank).sort("person", "rank")


def worth(model: Model, state: np.ndarray, questions: Decisions) -> np.ndarray:
    """Of each of one person's questions. For labels, it is about the nats that its answer saves on a later one."""
    rng, count = np.random.default_rng(0), len(questions.index())
    yardsticks = rng.permutation(count)[:YARDSTICKS]
    cost = MOST_ANSWERS * questions.size[yardsticks].sum()
    parts = blocks(np.full(count, cost + MOST_ANSWERS * len(state) / 8), BLOCK)
    return np.concatenate([_worth(model, state, questions, some, yardsticks, rng) for some in parts])


def _worth(
    model: Model,
    state: np.ndarray,
    questions: Decisions,
    some: np.ndarray,
    yardsticks: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    def copies(count: int) -> np.ndarray:
        return np.repeat(state[None], count, axis=0)

    def each_alone(index: np.ndarray) -> Decisions:
        return questions.gathered(index, np.ones(len(index), int))

    if questions.answers is None:
        size = questions.size[some]
        chances, place = model.runner.replay(each_alone(some), copies(len(some)), silent), runs(0 * size, size)
        owner = np.repeat(np.arange(len(some)), size)
        likeliest = np.lexsort((-chances, owner))[place < MOST_ANSWERS]
        owner, weight = owner[likeliest], chances[likeliest]
        imagined = each_alone(some[owner])
        imagined.heads[:-1, CHOSEN] = place[likeliest]
    else:
        owner = np.repeat(np.arange(len(some)), MOST_ANSWERS)
        imagined, weight = each_alone(some[owner]), np.ones(len(owner))
        answer_at_random(model, imagined, model.runner.replay(imagined, copies(len(owner)), silent), rng)
    model.runner.replay(imagined, taught := copies(len(owner)), silent)
    later = questions.gathered(np.tile(yardsticks, len(owner)), np.full(len(owner), len(yardsticks)))
    views = expectations(model, later, taught).reshape(len(owner), -1)
    # Half the squared distance between twice the roots of two predictions is nearly the divergence between them.
    views = views if model.roles.continuous else 2 * np.sqrt(views)
    first = np.searchsorted(owner, np.arange(len(some)))
    weight = weight / np.add.reduceat(weight, first)[owner]
    gaps = views - np.add.reduceat(weight[:, None] * views, first)[owner]
    return np.add.reduceat(weight * (gaps**2).sum(axis=1), first) / (2 * len(yardsticks))


def _check_count(count: int) -> None:
    if not 0 < count <= MOST_CANDIDATES:
        raise InputError(f"There are {count:,} candidates for one person. Give from 1 to {MOST_CANDIDATES:,}.")
