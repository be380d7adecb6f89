"""Features that give away the decision, as one recorded after it would."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from penchant.log import cells
from penchant.log.log import Log

NEAR_CERTAIN = 0.99
FEWEST_DECISIONS, MOST_DECISIONS = 30, 20_000


def leaks(log: Log) -> Iterator[str]:
    """A message for each feature that, alone, tells nearly every answer."""
    sample = log.scorable
    if sample.sum() < FEWEST_DECISIONS or log.answers is not None:
        return
    log = log.take(sample & (np.cumsum(sample) % -(-sample.sum() // MOST_DECISIONS) == 0))
    answers = log.option[log.first + log.chosen]
    foregone = np.bincount(answers).max() >= 0.95 * len(log)
    for name, values in log.features.items():
        if log.layout == "options" and _marks_the_pick(values, log):
            finding = "marks the chosen option"
        elif not foregone and _tells(values.gather(log.first) if log.layout == "options" else values, answers):
            finding = "tells what was decided"
        else:
            continue
        yield (
            f"{log.name}: column {name!r} {finding} in nearly every decision. "
            f"If it was not known beforehand, leave it out with --ignore {name!r}."
        )


def _marks_the_pick(values: pl.Series, log: Log) -> bool:
    """The pick is alone in being the greatest, the least, a gap, not a gap, or one particular value."""
    picks, gap = log.first + log.chosen, values.is_null().to_numpy()
    commonest = values.gather(picks).mode().head(1)
    marks = [gap, ~gap, values.eq_missing(commonest).to_numpy()]
    if values.dtype != pl.String:
        numbers = values.to_numpy()
        marks += [
            numbers == np.repeat(extreme.reduceat(numbers, log.first), log.size) for extreme in (np.fmax, np.fmin)
        ]
    return any(
        (mark[picks] & (np.add.reduceat(mark, log.first, dtype=int) == 1)).mean() >= NEAR_CERTAIN for mark in marks
    )


def _tells(values: pl.Series, answers: np.ndarray) -> bool:
    """Decisions that are neighbours by this feature nearly always have the same answer."""
    keys = cells.factorised(values.fill_null("" if values.dtype == pl.String else np.inf))[1]
    # Ties are shuffled, so that a person who keeps to one answer does not look like a leak.
    order = np.lexsort((np.random.default_rng(0).random(len(keys)), keys))
    alike = keys[order][1:] == keys[order][:-1]
    agree = answers[order][1:] == answers[order][:-1]
    if alike.mean() >= 0.5:
        return bool(agree[alike].mean() >= NEAR_CERTAIN)
    distinct = len(np.unique(answers))
    return distinct <= len(answers) / 10 and (~agree).sum() - (distinct - 1) <= (1 - NEAR_CERTAIN) * len(answers)
