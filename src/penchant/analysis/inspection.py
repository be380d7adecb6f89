"""How a table was understood, and anything about it that looks wrong."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Unpack

import numpy as np
import polars as pl

from penchant.errors import listed
from penchant.formats.tables import Table, read
from penchant.log import proposals
from penchant.log.conforming import KINDS
from penchant.log.encoding import MOST_LABELS, Encoder
from penchant.log.leaks import leaks
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords
from penchant.text import aligned

MISSING_CODES = (99999, -99999, 9999, -9999, 999, -999, -99)


@dataclass(frozen=True, repr=False)
class Inspection:
    layout: str
    answers: str
    roles: dict[str, str]
    people: int
    episodes: int
    decisions: int
    questions: int
    options: list[str]
    features: list[dict[str, Any]]
    suspicions: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        features = [
            ["feature", "type", "describes", "values", "gaps"],
            *([*map(str, row.values())] for row in self.features),
        ]
        return "\n".join(
            [
                f"Layout: {self.layout}; {self.answers}.",
                "Roles: " + ", ".join(f"{part} is {name!r}" for part, name in self.roles.items()) + ".",
                f"{self.people:,} people, {self.episodes:,} episodes, {self.decisions:,} decisions, "
                f"{self.questions:,} of them questions.",
                f"Options: {listed(self.options)}.\n",
                aligned(features) if self.features else "There are no features.",
                "",
                *(f"Check: {each}" for each in self.suspicions),
            ]
        ).rstrip()


def inspect(log: "Table | Log", **roles: Unpack[RoleKeywords]) -> Inspection:
    """Read a log as `fit` would, and say what was made of it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        log = read(log, **roles)
    encoder = Encoder.of(log)
    uses = dict.fromkeys((each.name for each in encoder.columns), "option")
    uses |= dict.fromkeys((each.name for each in encoder.situation.columns), "situation")
    features = [
        {
            "name": name,
            "type": "text" if values.dtype == pl.String else "number",
            "describes": uses.get(name, "nothing"),
        }
        | {"values": values.drop_nulls().n_unique(), "gaps": values.null_count()}
        for name, values in log.features.items()
    ]
    return Inspection(
        layout=f"{log.layout}, from a wide table" if log.roles.wide else log.layout,
        answers="an action has a label for each part" if log.roles.compound else KINDS[log.roles.kind],
        roles=dict(log.roles.parts),
        people=len(log.people),
        episodes=int(log.new_episode.sum()),
        decisions=len(log),
        questions=int((~log.answered).sum()),
        options=list(map(str, log.labels)),
        features=features,
        suspicions=[*(str(each.message) for each in caught), *leaks(log), *_suspicions(log)],
    )


def _suspicions(log: Log) -> Iterator[str]:
    for part, name in proposals.proposed(list(log.features), log.roles.parts).items():
        if part in ("person", "episode", "step"):
            yield f"{name!r} is used as a feature. If it is the {part}, name it with --{part}."
    if len(log.people) > 1 and (alone := (np.bincount(log.person) == 1).mean()) > 0.5:
        yield f"{alone:.0%} of the people have one decision, which is too few to learn their own ways from."
    if (forced := (log.answered & ~log.scorable).mean()) > 0.05:
        yield f"{forced:.0%} of the decisions have one option, so they teach nothing."
    for name, values in log.features.items():
        known, distinct = values.drop_nulls(), values.drop_nulls().n_unique()
        if values.n_unique() == 1:
            yield f"{name!r} is {'constant' if distinct else 'empty'}, so it is not used."
        elif values.dtype == pl.String and distinct > min(MOST_LABELS, max(20, len(known) / 2)):
            yield f"{name!r} has {distinct:,} different texts. If it is an id or a note, leave it out with --ignore."
        elif values.dtype != pl.String and len(codes := known.filter(known.is_in(list(map(float, MISSING_CODES))))):
            rest = known.filter(known != codes[0]).abs().to_numpy()
            if abs(codes[0]) > 5 * rest.max(initial=0):
                yield f"{name!r} has {codes[0]:g}, far from its other values. If that means a gap, blank it."
