"""A small part of a log, from which it can be encoded as the whole would be."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from penchant.log.log import Log

FEWEST_PEOPLE = 32


def sample_of(log: Log, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of about that share of the decisions: whole people or, if they are few, the start of each."""
    of_people = min(1, max(share, FEWEST_PEOPLE / len(log.people)))
    early = log.seen < share / of_people * np.bincount(log.person)[log.person]
    sample = (rng.random(len(log.people)) < of_people)[log.person] & early
    sample[np.fromiter(_witnesses(log), int)] = True
    return sample


def _witnesses(log: Log) -> Iterator[int]:
    """Decisions that show what a sample could miss: a rare action, a gap, an extreme, a feature that seldom varies."""
    yield from (int(log.size.argmax()), int(np.isnan(log.reward).argmin()), int(log.scorable.argmax()))
    if log.layout == "options":
        owner = np.repeat(np.arange(len(log)), log.size)
    elif log.answers is None:
        owner, listed = np.arange(len(log)), np.flatnonzero(log.first)
        yield from np.unique(log.option[log.first + log.chosen], return_index=True)[1]
        entries = log.option[log.offered()][np.repeat(log.first > 0, log.size)] if len(listed) else listed
        yield from np.repeat(listed, log.size[listed])[np.unique(entries, return_index=True)[1]]
    else:
        owner, amounts = np.arange(len(log)), np.nan_to_num(log.amounts, nan=-1)
        yield from (*amounts.argmax(axis=0), *(amounts % 1).argmax(axis=0))
    for values in log.features.values():
        rows = [values.is_null().arg_max(), values.arg_min(), values.arg_max()]
        if log.layout == "options":
            rows.append((values.ne_missing(values.shift()) & pl.Series(np.diff(owner, prepend=-1) == 0)).arg_max())
        yield from owner[[row for row in rows if row is not None]]
