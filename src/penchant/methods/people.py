"""People's states, carried from one run to the next."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from penchant import storage
from penchant.errors import InputError, listed
from penchant.log import cells
from penchant.log.log import Log


@dataclass(frozen=True)
class People:
    model: str
    """The fingerprint of the model that these states belong to."""
    ids: list[str]
    episodes: list[str]
    """The episode that each person was last seen in."""
    states: np.ndarray

    @classmethod
    def nobody(cls, model: str, state_size: int) -> "People":
        return cls(model, [], [], np.empty((0, state_size), np.float32))

    def save(self, path: storage.PathLike) -> None:
        settings = {"model": self.model, "ids": self.ids, "episodes": self.episodes}
        storage.save(path, storage.pack("people", settings, {"states": self.states}))

    def opened(self, path: storage.PathLike) -> "People":
        """The people in a file, who must belong to the same model as these."""
        with storage.opening(path, "people") as (settings, arrays):
            if settings["model"] != self.model:
                raise InputError(
                    f"{path}: these people were saved with a different model. "
                    "Use that model, or replay their histories with this one."
                )
            states = arrays["states"].reshape(len(settings["ids"]), self.states.shape[1])
            return replace(self, ids=settings["ids"], episodes=settings["episodes"], states=states)

    def state_of(self, person: object, path: storage.PathLike) -> np.ndarray:
        if person is None and len(self.ids) == 1:
            return self.states[0]
        if person is None or cells.one_label(person) not in self.ids:
            asked = "Give the id of one" if person is None else f"There is no person {person!r}"
            raise InputError(f"{path}: the file holds {listed(self.ids)}. {asked}.")
        return self.states[self.ids.index(cells.one_label(person))]

    def entering(self, log: Log) -> tuple[np.ndarray, np.ndarray]:
        """The state of each person in a log, and whether they go on with the episode they were in."""
        place = {person: row for row, person in enumerate(self.ids)}
        rows = np.array([place.get(person, -1) for person in cells.as_text(log.people)])
        states = np.zeros((len(rows), self.states.shape[1]), np.float32)
        states[rows >= 0] = self.states[rows[rows >= 0]]
        episodes = _episodes(log, log.new_person)
        return states, np.array(
            [row >= 0 and self.episodes[row] == now for row, now in zip(rows, episodes, strict=True)]
        )

    def of_log(self, log: Log, states: np.ndarray) -> "People":
        """The log's people, in these states."""
        return People(
            self.model, cells.as_text(log.people).to_list(), _episodes(log, np.roll(log.new_person, -1)), states
        )

    def updated(self, newer: list["People"]) -> "People":
        """Those people, and everyone else as before."""
        ids = [person for each in newer for person in each.ids]
        absent = np.flatnonzero(~pl.Series(self.ids, dtype=pl.String).is_in(ids).to_numpy())
        return People(
            self.model,
            ids + [self.ids[row] for row in absent],
            [episode for each in newer for episode in each.episodes] + [self.episodes[row] for row in absent],
            np.concatenate([*(each.states for each in newer), self.states[absent]]),
        )


def _episodes(log: Log, decisions: np.ndarray) -> list[str]:
    if "episode" not in log.keys.columns:
        return [""] * int(decisions.sum())
    return cells.as_text(log.keys["episode"].filter(decisions)).to_list()
