"""Which decisions a method learns from, and which it is scored on."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import NamedTuple, cast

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
    """People in folds or, with a `later` share or a moment `after`, everyone's last decisions."""

    folds: int
    later: float | None
    after: Moment | None
    seed: int

    def __post_init__(self) -> None:
        if self.later is not None and self.after is not None:
            raise InputError("Give either --later or --after, not both.")
        if self.later is not None and not 0 < self.later < 1:
            raise InputError(f"--later is {self.later}. It must be a share between 0 and 1, such as 0.25.")
        if self.folds < 2 and self.of_people:
            raise InputError(f"--folds is {self.folds}. It must be at least 2.")

    @property
    def of_people(self) -> bool:
        return self.later is None and self.after is None

    @property
    def count(self) -> int:
        return self.folds if self.of_people else 1

    @property
    def description(self) -> str:
        if self.of_people:
            return f"people, in {self.folds} folds"
        return (
            f"decisions after {self.after}"
            if self.later is None
            else f"the last {self.later:.0%} of each person's decisions"
        )

    def for_people(self, people: int) -> "Design":
        if self.of_people:
            return replace(self, later=LATER_SHARE) if people == 1 else replace(self, folds=min(self.folds, people))
        return self

    def split(self, log: Log, number: int, dealt: int = 0) -> Split:
        """For a shard of a log, `dealt` is how many people the shards before it have."""
        if self.of_people:
            held = ((deal_folds(len(log.people), self.folds, self.seed) + dealt) % self.folds == number)[log.person]
            return Split(~held, held, held)
        if self.later is None:
            held = _after(log, cast(Moment, self.after))
        else:
            held = log.seen >= np.maximum(
                np.round((1 - self.later) * np.bincount(log.person, log.answered)[log.person]), 1
            )
        return Split(~held, np.ones(len(log), bool), held)

    def refusal(self, name: str, lacking: str) -> InputError:
        return InputError(f"{name}: holding out {self.description} leaves nothing to {lacking}. Move the cut.")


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
