"""A steps log as cloning takes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from penchant.cloning.binding import Binding
from penchant.cloning.grid import Grid, Moves
from penchant.cloning.inputs import Input, Inputs
from penchant.cloning.outputs import Amounts, Labels, Outputs, outputs_of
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
    outputs: Outputs
    rows: np.ndarray
    action: np.ndarray
    """Per step: the place of its label. Or a row of the places of its parts' labels, or of its standardised amounts."""

    @classmethod
    def of(cls, log: Log, env: "Env | None") -> "Demonstrations":
        if log.layout != "steps":
            raise InputError(f"{log.name}: cloning needs a row for each step, with its action. For options, use fit.")
        if log.roles.several:
            raise InputError(
                f"{log.name}: a policy takes one action in each step, and this log has lists of them. "
                "If they are the parts of one, pass --compound or --continuous."
            )
        if not log.answered.any() or not log.features:
            raise InputError(f"{log.name}: cloning needs a step with an action, and a column that was observed.")
        log = log if log.answered.all() else log.take(log.answered)
        columns, binding = (log.features, None) if env is None else _bound(log, env)
        declared = binding.columns if binding else [None] * len(columns)
        inputs = [Input.of(name, values, own) for (name, values), own in zip(columns.items(), declared, strict=True)]
        rows = np.column_stack([own.raw(columns[own.name].to_numpy()) for own in inputs]).astype(float)
        outputs, action = (_amounts if log.roles.continuous else _labels)(log, None if env is None else outputs_of(env))
        return cls(log, Inputs(tuple(inputs)), binding, outputs, rows, action)

    @property
    def plain(self) -> bool:
        """Whether each action is one label."""
        return self.action.ndim == 1

    @cached_property
    def allowed(self) -> np.ndarray | None:
        log = self.log
        if "available" not in log.roles.parts or not self.plain:
            return None
        assert isinstance(self.outputs, Labels)
        allowed, places = np.zeros((len(log), self.outputs.size), bool), _places(log.labels, self.outputs.parts[0], log)
        allowed[np.repeat(np.arange(len(log)), log.size), places[log.option[log.offered()]]] = True
        return allowed

    @cached_property
    def lows(self) -> np.ndarray:
        return np.array([column.low for column in self.inputs.columns])

    def on_grid(self) -> Demonstrated | None:
        """None unless every column is whole or text, and their combinations are few enough to plan over."""
        if not self.plain:
            return None
        grid = Grid(tuple(column.count for column in self.inputs.columns))
        if not 0 < np.prod(grid.counts, dtype=float) * self.outputs.size <= MOST_PAIRS or np.isnan(self.rows).any():
            return None
        state, last = grid.states((self.rows - self.lows).astype(int)), np.roll(self.log.new_episode, -1)
        taken = np.zeros((len(grid.rows), self.outputs.size))
        np.add.at(taken, (state, self.action), 1)
        return Demonstrated(
            grid,
            self.outputs.size,
            np.where(taken.any(axis=1), taken.argmax(axis=1), FREE),
            Moves(state[~last], self.action[~last], state[~self.log.new_episode]),
            np.column_stack([state[last], self.action[last], _ended_well(self.log.reward, last)]),
        )


def _places(labels: Iterable[Any], known: Sequence[Any], log: Log) -> np.ndarray:
    places, spelled = {cells.one_label(label): i for i, label in enumerate(known)}, list(map(cells.one_label, labels))
    if strange := [label for label in spelled if label not in places]:
        raise InputError(f"{log.name}: the environment has no action {listed(strange)}. It has {listed(known)}.")
    return np.array([places[label] for label in spelled])


def _labels(log: Log, declared: Outputs | None) -> tuple[Outputs, np.ndarray]:
    taken = list(log.parts().values()) if log.roles.compound else [log.taken]
    own = [labels.unique().sort() for labels in taken] if log.roles.compound else [log.labels]
    outputs = declared or Labels(tuple(map(tuple, own)), (len(own),) * log.roles.compound)
    if not isinstance(outputs, Labels) or len(outputs.parts) != len(own):
        raise InputError(f"{log.name}: these actions, of {len(own)} labels each, are not the environment's kind.")
    places = [
        _places(distinct, known, log)[picks]
        for (distinct, picks), known in zip(map(cells.factorised, taken), outputs.parts, strict=True)
    ]
    return outputs, np.column_stack(places) if outputs.shape else places[0]


def _amounts(log: Log, declared: Outputs | None) -> tuple[Outputs, np.ndarray]:
    amounts, shape = log.amounts, () if log.labels.to_list() == ["action"] else (len(log.labels),)
    outputs = declared or Amounts(shape, tuple(np.nanmin(amounts, axis=0)), tuple(np.nanmax(amounts, axis=0)))
    if not isinstance(outputs, Amounts) or len(outputs.lows) != amounts.shape[1]:
        raise InputError(
            f"{log.name}: these actions, of {amounts.shape[1]} amounts each, are not the environment's kind."
        )
    centres, scales = np.nanmean(amounts, axis=0), np.nanstd(amounts, axis=0)
    scales = np.where(scales > 0, scales, 1e-6)
    return replace(outputs, centres=tuple(centres), scales=tuple(scales)), (amounts - centres) / scales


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
