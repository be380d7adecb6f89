"""A steps log as cloning takes it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from penchant.cloning.binding import Binding, actions_of
from penchant.cloning.grid import Grid, Moves
from penchant.cloning.inputs import Input, Inputs
from penchant.cloning.planning import FREE
from penchant.cloning.steering import MOST_PAIRS, Demonstrated
from penchant.errors import InputError, listed
from penchant.log import cells
from penchant.log.log import Log
from penchant.worlds.observations import Observations

if TYPE_CHECKING:
    from penchant.worlds.tasks import Env


@dataclass(frozen=True, eq=False)
class Demonstrations:
    log: Log
    inputs: Inputs
    binding: Binding | None
    actions: tuple[Any, ...]
    rows: np.ndarray
    places: np.ndarray
    """For each of the log's labels: its place in `actions`."""

    @classmethod
    def of(cls, log: Log, env: "Env | None") -> "Demonstrations":
        if log.layout != "steps":
            raise InputError(f"{log.name}: cloning needs a row for each step, with its action. For options, use fit.")
        if log.roles.several:
            raise InputError(f"{log.name}: a policy takes one action in each step, and this log has lists of them.")
        if not log.answered.any() or not log.features:
            raise InputError(f"{log.name}: cloning needs a step with an action, and a column that was observed.")
        log = log if log.answered.all() else log.take(log.answered)
        columns, binding, actions = log.features, None, log.labels.to_list()
        if env is not None:
            (columns, binding), actions = _bound(log, env), actions_of(env)
        places = {cells.one_label(action): place for place, action in enumerate(actions)}
        if strange := [label for label in log.labels if cells.one_label(label) not in places]:
            raise InputError(f"{log.name}: the environment has no action {listed(strange)}. It has {listed(actions)}.")
        declared = binding.columns if binding else [None] * len(columns)
        inputs = [Input.of(name, values, own) for (name, values), own in zip(columns.items(), declared, strict=True)]
        rows = np.column_stack([own.raw(columns[own.name].to_numpy()) for own in inputs]).astype(float)
        own_places = np.array([places[cells.one_label(label)] for label in log.labels])
        return cls(log, Inputs(tuple(inputs)), binding, tuple(actions), rows, own_places)

    @cached_property
    def action(self) -> np.ndarray:
        return self.places[self.log.option[self.log.first + self.log.chosen]]

    @cached_property
    def allowed(self) -> np.ndarray | None:
        log = self.log
        if "available" not in log.roles.parts:
            return None
        allowed = np.zeros((len(log), len(self.actions)), bool)
        allowed[np.repeat(np.arange(len(log)), log.size), self.places[log.option[log.offered()]]] = True
        return allowed

    @cached_property
    def lows(self) -> np.ndarray:
        return np.array([column.low for column in self.inputs.columns])

    def on_grid(self) -> Demonstrated | None:
        """None unless every column is whole or text, and their combinations are few enough to plan over."""
        grid = Grid(tuple(column.count for column in self.inputs.columns))
        if not 0 < np.prod(grid.counts, dtype=float) * len(self.actions) <= MOST_PAIRS or np.isnan(self.rows).any():
            return None
        state, last = grid.states((self.rows - self.lows).astype(int)), np.roll(self.log.new_episode, -1)
        taken = np.zeros((len(grid.rows), len(self.actions)))
        np.add.at(taken, (state, self.action), 1)
        return Demonstrated(
            grid,
            len(self.actions),
            np.where(taken.any(axis=1), taken.argmax(axis=1), FREE),
            Moves(state[~last], self.action[~last], state[~self.log.new_episode]),
            np.column_stack([state[last], self.action[last], _ended_well(self.log.reward, last)]),
        )


def _ended_well(rewards: np.ndarray, last: np.ndarray) -> np.ndarray:
    """An episode failed if its last reward is nearer the worst than the best, or if no step ever earned anything."""
    final = np.nan_to_num(rewards[last])
    return ((final >= (final.max() + final.min()) / 2) | (final > 0)) & bool((rewards != 0).any())


def _bound(log: Log, env: "Env") -> tuple[dict[str, pl.Series], Binding]:
    """The columns that the environment observes. A log of its undecoded number is decoded."""
    observations = Observations.of_env(env)
    named = {name: values for name, values in log.features.items() if name in observations.names}
    columns = named if len(named) == len(observations.names) else log.features
    binding = Binding.of(list(columns), env)
    for (name, values), own in zip(columns.items(), binding.columns, strict=True):
        if values.dtype == pl.String or (own.count and not values.is_between(own.low, own.low + own.count - 1).all()):
            raise InputError(f"{log.name}: column {name!r} has values that the environment's {own.name!r} cannot take.")
    if binding.observations.parts == observations.parts:
        return columns, binding
    decoded = observations.rows(next(iter(columns.values())).to_numpy())[0]
    return dict(zip(observations.names, map(pl.Series, decoded.T), strict=True)), Binding.of(observations.names, env)
