"""Scoring methods on decisions that they were not fitted on."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Unpack

import numpy as np

from penchant import scoring
from penchant.analysis.evaluation import Evaluation
from penchant.analysis.splits import Design, Moment
from penchant.errors import InputError, check_seed
from penchant.formats.shards import Shards, sharded
from penchant.formats.tables import Table, read
from penchant.log.log import Log
from penchant.methods.catalogue import Choice, choices
from penchant.methods.fitting import fitted, streamed, warn_of_leaks
from penchant.methods.model import Model
from penchant.methods.recipe import FitKeywords
from penchant.methods.streaming import Stream, read_shard
from penchant.progress import Advance, part_of, showing, silent
from penchant.scoring import AmountScores, Figures
from penchant.storage import PathLike
from penchant.workers import Spread, in_a_few_threads, workers

MOST_SCORED = 3_000_000
"""Of a streamed log's decisions. More would narrow no interval that matters."""


def evaluate(
    log: "Table | Log",
    methods: Sequence[str] = ("personal", "pooled"),
    *,
    folds: int = 4,
    later: float | None = None,
    after: Moment | None = None,
    seed: int = 0,
    cluster: str | None = None,
    scratch: PathLike | None = None,
    progress: bool = True,
    **keywords: Unpack[FitKeywords],
) -> Evaluation:
    """Score methods on held-out people, who each start as a stranger.

    A method is written `name` or `name:form`. If you will meet the same people again, hold out the
    `later` share of each person's decisions, or all those `after` a date.
    """
    kinds, roles = choices([methods] if isinstance(methods, str) else methods, keywords)
    if not kinds:
        raise InputError("There is no method to evaluate. Name at least one.")
    check_seed(seed)
    design, streams = Design(folds, later, after, seed), all(kind.streams(recipe) for kind, recipe in kinds.values())
    with workers(cluster) as spread, showing("Evaluating", progress) as advance:
        frugal = spread if cluster else in_a_few_threads
        with sharded(log if streams else None, roles, frugal, part_of(advance, 0.02), scratch) as shards:
            if shards:
                return _of_shards(shards, kinds, design, frugal, part_of(advance, 0.98))
        return _of_log(read(log, **roles), kinds, design, spread, advance)


def _of_log(log: Log, kinds: dict[str, Choice], design: Design, spread: Spread, advance: Advance) -> Evaluation:
    design = design.for_people(len(log.people))
    splits = [design.split(log, number) for number in range(design.count)]
    index = np.concatenate([np.flatnonzero(split.scored & log.scorable) for split in splits])
    if not design.of_people and not (len(index) and splits[0].learned.any()):
        raise design.refusal(log.name, "score" if splits[0].learned.any() else "learn from")
    warn_of_leaks(log)

    def run(job: tuple[str, int], advance: Advance) -> Figures:
        split = splits[job[1]]
        model = fitted(log.take(split.learned), kinds[job[0]], design.seed, part_of(advance, 0.9))
        scores = scores_of(model, log.take(split.replayed), part_of(advance, 0.1))
        return scores.take((split.scored & log.scorable)[split.replayed])

    jobs, order = list(product(kinds, range(design.count))), np.argsort(index)
    parts = iter(spread(run, jobs, part_of(advance, 1 / len(jobs))))
    scores, index = {name: Figures.joined([next(parts) for _ in splits]).take(order) for name in kinds}, index[order]
    weight = None if log.weight is None else log.weight[index]
    return Evaluation(design.description, scores, log.person[index], log.seen[index], weight)


def _of_shards(
    shards: Shards, kinds: dict[str, Choice], design: Design, spread: Spread, advance: Advance
) -> Evaluation:
    counts = spread(lambda shard, _: shards.people(shard), shards.numbers, silent)
    dealt, design = dict(zip(shards.numbers, np.cumsum([0, *counts]), strict=False)), design.for_people(sum(counts))
    advance, parts, share = part_of(advance, 1 / design.count), list[Evaluation](), 1.0

    def learned(number: int, log: Log, shard: int) -> np.ndarray:
        return design.split(log, number, dealt[shard]).learned

    def scored(number: int, models: dict[str, Model], like: Log, shard: int, advance: Advance) -> Evaluation | None:
        log = read_shard(shards, shard, like, next(iter(models.values())).encoder)
        split, drawn = design.split(log, number, dealt[shard]), np.random.default_rng(shard).random(len(log.people))
        replayed = split.replayed & ((drawn < share) | (drawn == drawn.min()))[log.person]
        index = np.flatnonzero(replayed & split.scored & log.scorable)
        advance(0.1 / len(shards.numbers))
        if not len(index):
            return None
        counted, some = (split.scored & log.scorable)[replayed], log.take(replayed)
        scores = {name: scores_of(model, some, silent).take(counted) for name, model in models.items()}
        weight = np.ones(len(index)) if log.weight is None else log.weight[index]
        return Evaluation("", scores, dealt[shard] + log.person[index], log.seen[index], weight)

    for number in range(design.count):
        stream = Stream.of(shards, spread, part_of(advance, 0.2), partial(learned, number))
        if not number:
            warn_of_leaks(stream.sample)
            share = MOST_SCORED / (
                stream.roster.decisions * (design.folds / (design.folds - 1) if design.of_people else 1)
            )
        models = {
            name: streamed(stream, kind, design.seed, part_of(advance, 0.7 / len(kinds)))
            for name, kind in kinds.items()
        }
        parts += filter(None, spread(partial(scored, number, models, stream.like), shards.numbers, advance))
    if not parts:
        raise design.refusal(shards.name, "score")
    return Evaluation(
        design.description + (f"; a random {share:.0%} of the people are scored" if share < 1 else ""),
        {name: Figures.joined([part.scores[name] for part in parts]) for name in kinds},
        *(np.concatenate([getattr(part, field) for part in parts]) for field in ("person", "seen", "weight")),
    )


def scores_of(model: Model, log: Log, advance: Advance) -> Figures:
    """Of every decision. Those of questions mean nothing."""
    return scores_from(model, log, model.replay(log, None, advance)[0])


def scores_from(model: Model, log: Log, probabilities: np.ndarray) -> Figures:
    if log.roles.continuous:
        return AmountScores.of(model.density(probabilities), log.amounts)
    if log.answers is not None:
        return scoring.score_each(probabilities, np.append(0, np.cumsum(log.size)), log.answers)
    return scoring.score(probabilities, np.append(0, np.cumsum(log.size)), np.maximum(log.chosen, 0))
