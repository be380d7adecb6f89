"""Three partitions of memory: observations, states, and temporal models that point into the other two."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from penchant import storage
from penchant.errors import InputError, listed
from penchant.formats.tables import Table, read
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords
from penchant.memory.memory import Memory
from penchant.memory.network import Distribution
from penchant.memory.procedures import Procedure, Procedures
from penchant.memory.vocabulary import USUAL_BINS

Steps = Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""An observation, or the last few in order. Each may be partial, and may have the `action` that was taken."""

PARTITIONS, LONGEST = ("observations", "states", "models"), 32


class Recollection(NamedTuple):
    """Of the last step of a cue."""

    state: dict[str, Distribution]
    observation: dict[str, Distribution]
    action: Distribution


class TemporalMemory:
    """A temporal model has S, O and A for each of `length` steps. S and O are pointers, and hold no content.

    The columns named in `states` make S. They are used in learning, and hidden at recall. The rest make O.
    """

    def __init__(
        self, length: int = 2, states: Sequence[str] = (), *, bins: int | Mapping[str, int] = USUAL_BINS
    ) -> None:
        if not isinstance(length, int) or not 1 <= length <= LONGEST:
            raise InputError(f"The length is {length!r}. It must be from 1 to {LONGEST} steps.")
        self.length, self.state_columns = length, [states] if isinstance(states, str) else list(states)
        self.observations, self.states = Memory(bins=bins), Memory(bins=bins)
        self.models = Memory(_edges(length, bool(states)))
        self.procedures = Procedures()
        self._steps = np.empty((0, 3), np.int32)
        """Each step's observation pointer, its action's place in `_actions`, and whether it starts an episode."""
        self._actions: list[Any] = []

    def __repr__(self) -> str:
        sizes = (f"{len(getattr(self, name).episodes()):,} distinct {name}" for name in PARTITIONS)
        return f"TemporalMemory({len(self._steps):,} steps: {', '.join(sizes)})"

    def insert(self, log: "Table | Log", **roles: Unpack[RoleKeywords]) -> list[int]:
        """Store a steps log, with a temporal episode starting at every step. Return each step's observation pointer."""
        log = read(log, **roles)
        if log.layout != "steps" or not log.answered.all() or log.answers is not None:
            raise InputError(f"{log.name}: a temporal memory learns from a steps log with one action in every row.")
        if missing := [name for name in self.state_columns if name not in log.features]:
            raise InputError(f"{log.name}: there is no state column {listed(missing)}. It has {listed(log.features)}.")
        columns = pl.DataFrame({name: _whole_if_possible(values) for name, values in log.features.items()})
        slices = {"A": log.taken}
        for letter, memory, own in (
            ("O", self.observations, columns.drop(self.state_columns)),
            ("S", self.states, columns.select(self.state_columns)),
        ):
            if own.width or letter == "O":
                # A step that shows nothing is still a step.
                slices[letter] = pl.Series(memory.insert(own.with_columns(_blankness(own, len(log)))))
        episode = np.cumsum(log.new_episode)
        self.models.insert(
            pl.select(
                pl.when(pl.Series(episode).shift(-time) == episode).then(values.shift(-time)).alias(f"{letter}{time}")
                for time in range(self.length)
                for letter, values in slices.items()
            )
        )
        self._actions = list(dict.fromkeys([*self._actions, *log.labels]))
        actions = slices["A"].replace_strict(log.labels, [self._actions.index(each) for each in log.labels])
        steps = np.column_stack([slices["O"], actions.cast(pl.Int32), log.new_episode]).astype(np.int32)
        self._steps = np.vstack([self._steps, steps])
        return slices["O"].to_list()

    def recall(self, steps: Steps) -> Recollection:
        """The state, the whole observation and the action at the last of these steps. The last `length` are used."""
        cue, now = self._cue(steps)
        wanted = [f"{letter}{now}" for letter in "SOA" if letter != "S" or self.state_columns]
        posterior = self.models.recall(cue, wanted)
        return Recollection(
            _followed(self.states, posterior.get(f"S{now}", {})),
            _followed(self.observations, posterior[f"O{now}"]),
            _present(posterior[f"A{now}"]),
        )

    def sample(self, count: int, steps: Steps = (), *, seed: int = 0) -> list[list[dict[str, Any]]]:
        """Runs of up to `length` steps that begin as the cue does. Each step has its columns and its `action`."""
        contents = {"S": self.states.episodes(), "O": self.observations.episodes()}
        return [
            [
                {**contents["S"].get(drawn.get(f"S{time}", 0), {}), **contents["O"].get(drawn.get(f"O{time}", 0), {})}
                | {"action": drawn[f"A{time}"]}
                for time in range(self.length)
                if f"A{time}" in drawn
            ]
            for drawn in self.models.sample(count, self._cue(steps)[0] if steps else {}, seed=seed)
        ]

    def find_procedures(self) -> list[Procedure]:
        """Name the runs of steps that recur, commonest first. `forecast` uses them from then on."""
        self.procedures = Procedures.of(self._steps, self._actions, self.observations.episodes())
        return self.procedures.found()

    def forecast(self, observation: Mapping[str, Any]) -> list[Any]:
        """The actions that most likely follow: the rest of a procedure if one applies, or else one action."""
        return self.procedures.forecast(observation, self.observations) or [next(iter(self.recall(observation).action))]

    def save(self, path: storage.PathLike) -> None:
        settings = {"length": self.length, "state_columns": self.state_columns, "actions": self._actions}
        arrays = {"steps": self._steps, "studied": np.array(self.procedures.studied)}
        for name in PARTITIONS:
            settings[name], own = getattr(self, name).content()
            arrays |= {f"{name}.{key}": array for key, array in own.items()}
        storage.save(path, storage.pack("temporal memory", settings, arrays))

    @classmethod
    def load(cls, path: storage.PathLike) -> "TemporalMemory":
        with storage.opening(path, "temporal memory") as (settings, arrays):
            memory = cls(settings["length"], settings["state_columns"])
            memory._steps, memory._actions = arrays["steps"], settings["actions"]
            for name in PARTITIONS:
                own = {key.removeprefix(f"{name}."): array for key, array in arrays.items()}
                setattr(memory, name, Memory.from_content(settings[name], own))
            if studied := int(arrays["studied"]):
                episodes = memory.observations.episodes()
                memory.procedures = Procedures.of(memory._steps[:studied], memory._actions, episodes)
            return memory

    def _cue(self, steps: Steps) -> tuple[dict[str, Any], int]:
        steps = [steps] if isinstance(steps, Mapping) else list(steps)[-self.length :]
        if not steps or not all(isinstance(step, Mapping) for step in steps):
            raise InputError("A cue is a dict of an observation, or a list of such dicts.")
        cue, episodes = dict[str, Any](), self.observations.episodes()
        for time, step in enumerate(steps):
            cue[f"O{time}"], cue[f"A{time}"] = self._pointers(step, episodes), step.get("action")
        # All that is known of an action that is not given is that there was one.
        cue[f"A{time}"] = dict.fromkeys(self._actions, 1.0) if cue[f"A{time}"] is None else cue[f"A{time}"]
        return cue, time

    def _pointers(self, step: Mapping[str, Any], episodes: dict[int, dict[str, Any]]) -> int | dict[int, float]:
        """The stored observations that agree with a partial one or, if none does, those of its best match."""
        seen = {name: value for name, value in step.items() if name not in ("action", *self.state_columns)}
        nearest = self.observations.retrieve(seen)
        labels = {name: label for name in seen if (label := self.observations.label(name, seen[name])) is not None}
        agreeing = [pointer for pointer, values in episodes.items() if labels.items() <= values.items()]
        pointers = agreeing or list(self.observations.episodes(nearest))
        return pointers[0] if len(pointers) == 1 else dict.fromkeys(pointers, 1.0)


def _edges(length: int, with_states: bool) -> Iterator[tuple[str, str]]:
    carrier = "S" if with_states else "O"
    for time in range(length):
        yield f"O{time}", f"A{time}"
        if with_states:
            yield f"S{time}", f"O{time}"
        if time:
            yield from ((f"{letter}{time - 1}", f"{carrier}{time}") for letter in (carrier, "A"))


def _whole_if_possible(values: pl.Series) -> pl.Series:
    return (
        values.cast(pl.Int64)
        if values.dtype.is_float() and ((values % 1 == 0) & (values.abs() < 2**53)).all()
        else values
    )


def _blankness(columns: pl.DataFrame, length: int) -> list[pl.Series]:
    blank = np.all([np.ones(length, bool), *(column.is_null().to_numpy() for column in columns)], axis=0)
    return [pl.Series("blank", [True if gap else None for gap in blank])] if blank.any() else []


def _present(distribution: Distribution) -> Distribution:
    total = sum(chance for value, chance in distribution.items() if value is not None)
    return {value: chance / total for value, chance in distribution.items() if value is not None}


def _followed(memory: Memory, pointers: Distribution) -> dict[str, Distribution]:
    """Each variable's distribution over the episodes that the pointers name."""
    totals: dict[str, Distribution] = defaultdict(lambda: defaultdict(float))
    episodes = memory.episodes()
    for pointer, chance in _present(pointers).items():
        for name, value in episodes[pointer].items():
            totals[name][value] += chance
    return {name: dict(sorted(own.items(), key=lambda pair: -pair[1])) for name, own in totals.items()}
