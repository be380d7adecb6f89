"""A Log in the form that `learning` takes."""

import numpy as np

from penchant.errors import InputError
from penchant.learning import chunks
from penchant.learning.chunks import Columns, Decisions, Shape
from penchant.learning.weights import Arrays
from penchant.log.encoding import Block, Encoder
from penchant.log.log import Log, runs

MOST_BINS, BINS_IN_ALL = 8, 256
STATISTICS = ("situation.knots", "directed.knots", "option.knots", "option.spreads")


def answered(log: Log) -> Log:
    if not log.scorable.any():
        raise InputError(
            f"{log.name}: there is nothing to learn from, because no answered decision has two or more options. "
            "Check that the right columns have the right parts."
        )
    return log if log.answered.all() else log.take(log.answered)


def prepared(log: Log) -> tuple[Encoder, Arrays, Decisions]:
    """For learning from a log with no questions."""
    encoder = Encoder.of(log)
    decisions = decisions_of(log, encoder, shape_of(log, encoder))
    return encoder, statistics_of(decisions), decisions


def shape_of(log: Log, encoder: Encoder) -> Shape:
    def columns(block: Block, named: int, other_gaps: bool) -> Columns:
        binary = sum(number.binary for number in block.numbers)
        labels = named + sum(len(text.labels) for text in block.texts)
        # Rounding up lets similar logs share compiled code.
        step = 4 if labels <= 64 else 64
        gaps = other_gaps or any(number.gaps for number in block.numbers)
        quoted = sum(number.quoted for number in block.numbers)
        return Columns(
            len(block.numbers) - binary, quoted, binary, len(block.texts), step * max(1, -(-labels // step)), gaps
        )

    named = len(encoder.identity.labels)
    return Shape(
        situation=columns(encoder.situation, 0, False),
        option=columns(encoder.option, named, any(number.gaps for number in encoder.directed)),
        directed=len(encoder.directed),
        named=named,
        recurring=named > 0,
        rewarded=encoder.reward is not None,
        steps=log.layout == "steps",
        widest=int(log.size.max()),
        kind=log.roles.kind,
    )


def decisions_of(log: Log, encoder: Encoder, shape: Shape) -> Decisions:
    situations, own = encoder.encode(encoder.raw(log), log.first if log.layout == "options" else None)
    heads = np.zeros((len(log) + 1, chunks.SITUATION + situations.shape[1]), np.float32)
    heads[:, chunks.CHOSEN] = np.append(log.chosen, chunks.PADDING)
    heads[:-1, chunks.REWARD] = encoder.encode_reward(log.reward)
    heads[:-1, chunks.NEW_PERSON] = log.new_person
    heads[:-1, chunks.NEW_EPISODE] = log.new_episode
    heads[:-1, chunks.WEIGHT] = log.scorable if log.weight is None else log.scorable * log.weight
    heads[:-1, chunks.SITUATION :] = situations
    options = np.zeros((len(log.option) + 1, 1 + own.shape[1]), np.float32)
    options[:-1, 0] = encoder.identity.column(log.labels)[log.option]
    if log.layout == "options":
        options[:-1, 1:] = own
    starts = np.flatnonzero(log.new_person)
    first, size, lengths = np.append(log.first, 0), np.append(log.size, 0), np.diff(starts, append=len(log))
    answers = encoder.encode_amounts(log.amounts) if encoder.amounts else log.answers
    answers = None if answers is None else np.append(answers.astype(np.float32, copy=False), np.float32(np.nan))
    return Decisions(shape, heads, options, first, size, starts, lengths, answers)


def by_content(decisions: Decisions, marks: np.ndarray | None = None) -> Decisions:
    """People in an order that depends on what they did, so that their names cannot change a fit."""
    marks = signatures(decisions) if marks is None else marks
    order = np.lexsort((np.add.reduceat(decisions.heads[:-1, chunks.WEIGHT], decisions.starts), marks))
    decisions.heads[:-1, chunks.PERSON] = np.repeat(np.argsort(order), decisions.lengths)
    return decisions.of_people(order)


def signatures(decisions: Decisions) -> np.ndarray:
    """For each person of a whole log: a hash of what they faced and did, whatever its survey weight."""

    def hashes(*columns: np.ndarray) -> np.ndarray:
        total = np.zeros(len(columns[0]), np.uint64)
        for column in columns:
            total = mixed(total + np.nan_to_num(column, nan=np.pi).view(np.uint32))
        return total

    running = np.append(np.uint64(0), np.cumsum(hashes(*decisions.options.T)))
    heads = list(decisions.heads.T)
    heads[chunks.WEIGHT] = (decisions.size > (decisions.answers is None)).astype(np.float32)
    content = hashes(*heads) + running[decisions.first + decisions.size] - running[decisions.first]
    if decisions.answers is not None:
        sizes = decisions.size[:-1]
        places = runs(0 * sizes, sizes).astype(np.uint64)
        content[:-1] += np.add.reduceat(mixed(hashes(decisions.answers[:-1]) + places), np.cumsum(sizes) - sizes)
    place = np.arange(decisions.lengths.sum()) - np.repeat(decisions.starts, decisions.lengths)
    return np.add.reduceat(mixed(content[:-1] + place.astype(np.uint64)), decisions.starts)


def statistics_of(decisions: Decisions) -> Arrays:
    """Where each number's bins lie, and how much each differs between the options of a decision."""
    shape, options = decisions.shape, decisions.options[:-1]
    directed, own = np.split(options[:, 1:], [shape.directed], axis=1)
    first, size = decisions.first[:-1], decisions.size[:-1]
    return _usual(decisions) | {
        "situation.knots": _knots(decisions.heads[:-1, chunks.SITUATION :][:, : shape.situation.measured]),
        "directed.knots": _knots(directed),
        "option.knots": _knots(own[:, : shape.option.measured]),
        "option.spreads": np.array(
            [_spread(column, first, size) for column in own.T[: shape.option.numbers]], np.float32
        ),
    }


def _usual(decisions: Decisions) -> Arrays:
    """If several options may be taken: the log-odds of each action, or of any option, from which a network starts."""
    if decisions.answers is None or decisions.shape.kind == "amounts":
        return {}
    answers = decisions.answers[:-1].reshape(-1, decisions.shape.widest if decisions.shape.aligned else 1)
    return {
        "answers.usual": np.log(((answers == 1).sum(axis=0) + 0.5) / ((answers == 0).sum(axis=0) + 0.5)).astype(
            np.float32
        )[:, None, None]
    }


def _knots(numbers: np.ndarray) -> np.ndarray:
    bins = min(MOST_BINS, BINS_IN_ALL // max(1, numbers.shape[1]))
    knots = np.zeros((numbers.shape[1], bins + 1), np.float32)
    for row, column in zip(knots, numbers.T, strict=True):
        known = column[~np.isnan(column)]
        distinct = np.unique(known)
        if len(distinct) > bins + 1:
            distinct = np.unique(np.quantile(known, np.linspace(0, 1, bins + 1), method="nearest"))
        row[:] = np.pad(distinct, (0, bins + 1 - len(distinct)), mode="edge")
    return knots


def _spread(values: np.ndarray, first: np.ndarray, size: np.ndarray) -> float:
    known = ~np.isnan(values)
    means = np.add.reduceat(np.where(known, values, 0), first, dtype=float) / np.maximum(
        np.add.reduceat(known, first, dtype=int), 1
    )
    distances = np.abs(values - np.repeat(means, size))
    distances = distances[distances > 1e-6]
    return float(np.quantile(distances, 0.68)) if len(distances) else 1.0


def mixed(values: np.ndarray) -> np.ndarray:
    values = values * np.uint64(0x9E3779B97F4A7C15)
    return values ^ (values >> np.uint64(29))
