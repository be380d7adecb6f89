"""Which decisions a method learns from, and which it is scored on."""

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import NamedTuple

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.log import cells
from penchant.log.log import Log
from penchant.log.source import Source
from penchant.scoring import deal_folds

Moment = str | float | date
LATER_SHARE = 0.25


class Split(NamedTuple):
    """Masks over a log's decisions."""

    learned: np.ndarray
    replayed: np.ndarray
    scored: np.ndarray


@dataclass(frozen=True)
class Design:
    description: str
    splits: list[Split]

    @classmethod
    def of(cls, log: Log, folds: int, later: float | None, after: Moment | None, seed: int) -> "Design":
        if later is not None and after is not None:
            raise InputError("Give either --later or --after, not both.")
        if after is not None:
            return _in_time(log, _after(log, after), f"decisions after {after}")
        if later is not None or len(log.people) == 1:
            share = LATER_SHARE if later is None else later
            if not 0 < share < 1:
                raise InputError(f"--later is {share}. It must be a share between 0 and 1, such as 0.25.")
            counts = np.bincount(log.person, log.answered)[log.person]
            return _in_time(
                log,
                log.seen >= np.maximum(np.round((1 - share) * counts), 1),
                f"the last {share:.0%} of each person's decisions",
            )
        if folds < 2:
            raise InputError(f"--folds is {folds}. It must be at least 2.")
        folds = min(folds, len(log.people))
        fold = deal_folds(len(log.people), folds, seed)[log.person]
        return cls(
            f"people, in {folds} folds", [Split(fold != held, fold == held, fold == held) for held in range(folds)]
        )


def _in_time(log: Log, held: np.ndarray, description: str) -> Design:
    if held.all() or not (held & log.scorable).any():
        left = "learn from" if held.all() else "score"
        raise InputError(f"{log.name}: holding out {description} leaves nothing to {left}. Move the cut.")
    return Design(description, [Split(~held, np.ones(len(log), bool), held)])


def _after(log: Log, moment: Moment) -> np.ndarray:
    """A date is compared with the first of episode and step that holds times, and a number likewise."""
    cut = _moment(moment)
    for part in ("episode", "step"):
        if part in log.keys.columns and _holds_times(log.keys[part]) == isinstance(cut, datetime):
            beyond = cells.numbers(Source(log.keys, log.name), part).to_numpy() > cells.one_number(cut)
            # Whatever follows a held-out decision is held out too.
            count = np.cumsum(beyond)
            return count > (count - beyond)[log.new_person][log.person]
    wanted = "dates" if isinstance(cut, datetime) else "numbers"
    raise InputError(
        f"{log.name}: --after {moment} needs {wanted} in the step or the episode column. "
        "Name one with --step or --episode."
    )


def _moment(moment: Moment) -> float | datetime:
    """A bare date stands for the end of its day."""
    if isinstance(moment, str):
        for parse in (float, date.fromisoformat, datetime.fromisoformat):
            try:
                return _moment(parse(moment))
            except ValueError:
                continue
        raise InputError(f"--after is {moment!r}. It must be a number, or a date such as 2024-03-31.")
    return (
        datetime.combine(moment, time.max) if isinstance(moment, date) and not isinstance(moment, datetime) else moment
    )


def _holds_times(key: pl.Series) -> bool:
    return key.dtype.is_temporal() or (key.dtype == pl.String and key.str.contains(r"^\d+[-/.]\d+[-/.]\d+").all())
