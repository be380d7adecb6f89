"""Which of an environment's columns each of a table's is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from penchant.errors import InputError, listed
from penchant.log.roles import find
from penchant.worlds.observations import Column, Observations

if TYPE_CHECKING:
    from penchant.worlds.tasks import Env


@dataclass(frozen=True)
class Binding:
    observations: Observations
    order: tuple[int, ...]
    """For each of the table's columns, its place among the environment's."""

    @classmethod
    def of(cls, names: Sequence[str], env: "Env") -> "Binding":
        """By name and then, if the counts agree, in order. The keys of a Dict have no order to go by."""
        for observations in (Observations.of_env(env), Observations.of_space(env.observation_space)):
            found = [find(name, observations.names) for name in names]
            rest = [name for name in observations.names if name not in found]
            keyed = any(isinstance(key, str) for part in observations.parts for key in part.path)
            if len(rest) == found.count(None) and not (keyed and len(rest) > 1):
                return cls(observations, tuple(observations.names.index(name or rest.pop(0)) for name in found))
        raise InputError(
            f"The columns {listed(names)} do not match the environment's observation, whose columns are "
            f"{listed(Observations.of_env(env).names)}. Rename them, or leave others out with --ignore."
        )

    @classmethod
    def from_settings(cls, saved: dict[str, Any]) -> "Binding":
        return cls(Observations.from_settings(saved["observations"]), tuple(saved["order"]))

    @property
    def columns(self) -> list[Column]:
        return [self.observations.columns[place] for place in self.order]

    def rows(self, observation: Any) -> tuple[np.ndarray, bool]:
        rows, batched = self.observations.rows(observation)
        return rows.take(self.order, axis=1), batched
