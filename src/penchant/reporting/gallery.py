"""Each person by the few effects that most divide people, and how belief about those narrowed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from penchant.analysis.profiles import Profile, Z
from penchant.errors import InputError, listed
from penchant.log import cells
from penchant.reporting import plots

TERMS_SHOWN, MOMENTS, ALIKE = 6, 6, 0.97
MOST_TRACKED, TRACKED_OPTIONS, TRACKED_WORK = 2_000, 100_000, 1e8


@dataclass(frozen=True, eq=False)
class Gallery:
    """A term is a place in the profile's (action, term) arrays, flattened."""

    profile: Profile

    @classmethod
    def of(cls, profile: Profile) -> "Gallery":
        """With its slow parts worked out."""
        gallery = cls(profile)
        _ = profile.kinds, gallery.usual_tracks
        return gallery

    @cached_property
    def names(self) -> list[str]:
        terms, actions = [term.name for term in self.profile.regression.terms], self.profile.actions
        return terms if actions is None else [f"{term} → {action}" for action in actions for term in terms]

    @cached_property
    def dividing(self) -> list[int]:
        """One of any that nearly mirror each other, as the two actions of a pair do."""
        means, chosen = self.profile.estimates.means.reshape(len(self.lengths), -1)[:5_000], list[int]()
        means = means - means.mean(axis=0)
        for place in self.leading(means.std(axis=0) + 1e-3 * np.abs(self.profile.typical.ravel()), 10 * TERMS_SHOWN):
            alike = np.abs(means[:, place] @ means[:, chosen]) > ALIKE * np.linalg.norm(
                means[:, place]
            ) * np.linalg.norm(means[:, chosen], axis=0)
            if len(chosen) < TERMS_SHOWN and (len(means) < 10 or not alike.any()):
                chosen.append(int(place))
        return chosen

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.profile.decisions.lengths

    @cached_property
    def usual_tracks(self) -> tuple[np.ndarray, np.ndarray]:
        """The first people, and their `tracks`."""
        options = np.bincount(
            self.profile.log.person, self.profile.log.size * (self.profile.log.seen < self.moments[-1])
        )
        cubes = len(self.names) * len(self.profile.regression.terms) ** 2
        people = np.flatnonzero(np.cumsum(options) - options < TRACKED_OPTIONS)[
            : int(np.clip(TRACKED_WORK / cubes, 20, MOST_TRACKED))
        ]
        return people, self.tracks(people)

    @cached_property
    def moments(self) -> list[int]:
        """The numbers of decisions after which a belief is shown, short of the end."""
        return [
            0,
            *np.unique(np.geomspace(1, np.quantile(self.lengths, 0.9), MOMENTS)[:-1].round().astype(int)).tolist(),
        ]

    def leading(self, sizes: np.ndarray, most: int) -> np.ndarray:
        """The terms of greatest size, less any constants that are nothing beside the first."""
        regression, order = self.profile.regression, np.argsort(-sizes, kind="stable")
        features = np.tile([term.is_feature for term in regression.terms], len(regression.actions))
        return order[(sizes[order] >= 0.2 * sizes[order[0]]) | features[order]][:most]

    def in_units(self, coefficients: np.ndarray) -> np.ndarray:
        return (coefficients * self.profile.regression.units).reshape(len(coefficients), -1)

    def figures(self, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """(person, dividing term, 2): each estimate and the reach of its interval."""
        return np.stack([self.in_units(means), Z * np.abs(self.in_units(np.sqrt(variances)))], axis=2)[:, self.dividing]

    def tracks(self, people: np.ndarray) -> np.ndarray:
        """(person, moment, dividing term, 2)."""
        profile, some = self.profile, self.profile.decisions.of_people(people)
        seen = profile.log.seen
        return np.stack(
            [self.figures(*profile.regression.estimates(some, seen < moment)[:2]) for moment in self.moments], axis=1
        )

    def plot_of(self, person: int) -> plots.Plot:
        early, final = (
            np.less(self.moments, self.lengths[person]),
            self.figures(*(part[[person]] for part in self.profile.estimates[:2])),
        )
        effect, reach = np.concatenate([self.tracks(np.array([person]))[0, early], final]).T
        seen = [*np.compress(early, self.moments).tolist(), int(self.lengths[person])]
        return plots.person(
            [self.names[place] for place in self.dividing],
            seen,
            np.stack([effect - reach, effect + reach, effect], axis=1),
        )

    def places_of(self, people: Sequence[object]) -> list[int]:
        ids = cells.as_text(self.profile.log.people)
        places = [ids.index_of(cells.one_label(person)) for person in people]
        if missing := [person for person, place in zip(people, places, strict=True) if place is None]:
            raise InputError(
                f"{self.profile.log.name}: there is no person {listed(missing)}. "
                f"It has {listed(ids.head(5))} and so on."
            )
        return [place for place in places if place is not None]
