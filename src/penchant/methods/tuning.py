"""Choosing a temperature on people who were set aside."""

from dataclasses import replace

import numpy as np

from penchant.density import Density
from penchant.learning.chunks import CHOSEN, WEIGHT, Decisions
from penchant.log.log import runs
from penchant.methods.contract import Running
from penchant.progress import silent

VALIDATION_SHARE, MOST_VALIDATION = 0.2, 10_000
SHARPNESS = tuple(2.0 ** (np.arange(-16, 21) / 4))


def set_aside(decisions: Decisions, rng: np.random.Generator) -> tuple[Decisions, Decisions]:
    """A share of the people or, if there is only one, their last decisions."""
    if len(decisions.starts) == 1:
        held = np.ceil(VALIDATION_SHARE * decisions.lengths).astype(int)
        earlier = replace(decisions, lengths=np.maximum(decisions.lengths - held, 1))
        return earlier, replace(decisions, starts=decisions.starts + decisions.lengths - held, lengths=held)
    people = rng.permutation(len(decisions.starts))
    held = np.ceil(VALIDATION_SHARE * len(people)).astype(int)
    return decisions.of_people(people[held:]), decisions.of_people(people[:held])


def best_sharpness(runner: Running, validation: Decisions) -> tuple[float, float]:
    """The least total log-loss, and the multiple of the logits that gives it."""
    lengths = validation.lengths
    validation = validation.of_people(np.flatnonzero(np.cumsum(lengths) - lengths < MOST_VALIDATION))
    index = validation.index()
    sizes, weight = validation.size[index], validation.heads[index, WEIGHT]
    chances = runner.replay(validation, None, silent)
    if validation.answers is not None and validation.shape.kind == "amounts":
        ones = np.ones(validation.shape.widest)
        amounts = validation.answers[:-1].reshape(-1, len(ones))[index]
        return -weight @ Density.of(chances, 0 * ones, ones).log_density(amounts), 1.0
    if validation.answers is None:
        picks = np.cumsum(sizes) - sizes + np.maximum(validation.heads[index, CHOSEN], 0).astype(int)
        logits = np.log(chances)
        losses = [-weight @ np.log(softmax(by * logits, sizes)[picks]) for by in SHARPNESS]
    else:
        answers = validation.answers[runs(validation.answers_from(index), sizes)]
        counted = ~np.isnan(answers) & np.repeat(weight > 0, sizes)
        margins = (np.log(chances / (1 - chances)) * (2 * answers - 1))[counted]
        losses = [np.logaddexp(0, -by * margins).sum() for by in SHARPNESS]
    return min(losses), SHARPNESS[np.argmin(losses)]


def softmax(logits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Within each run of `sizes`. No probability underflows to 0."""
    firsts = np.cumsum(sizes) - sizes
    odds = np.exp(np.maximum(logits - np.repeat(np.maximum.reduceat(logits, firsts), sizes), -30))
    return odds / np.repeat(np.add.reduceat(odds, firsts), sizes)
