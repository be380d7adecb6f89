"""Many people, met live: arrays in, arrays out."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.learning import chunks
from penchant.log import cells
from penchant.log.encoding import Text
from penchant.log.roles import find
from penchant.methods.person import Person, by_part

if TYPE_CHECKING:
    from penchant.methods.model import Model

Situations = Mapping[str, Any]
"""For each feature: a value for each person or, if it describes options, for each person and option."""


class Crowd:
    """People of one model, in numbered places. `who` picks some of the places, and by default it is all of them."""

    def __init__(self, people: Iterable[Person]) -> None:
        people = list(people)
        if not people:
            raise InputError("A crowd needs at least one person.")
        self.model: Model = people[0].model
        self._states = np.stack([self._state_of(person) for person in people])

    def __len__(self) -> int:
        return len(self._states)

    def __repr__(self) -> str:
        return f"Crowd({len(self):,} people of a {self.model.method.name!r} model)"

    def __getitem__(self, place: int) -> Person:
        """A copy, which goes its own way."""
        return Person(self.model, self._states[place].copy())

    def __setitem__(self, place: int, person: Person) -> None:
        self._states[place] = self._state_of(person)

    def predict(self, situations: Situations, who: Any = None) -> Any:
        """(person, option) probabilities, with actions in the order of `model.actions`. For amounts, a `Density`."""
        model, states = self.model, self._states[self._places(who, distinct=False)]
        batch = _Batch(model, situations, len(states))
        figures = model.runner.predict_many(states, batch.vectors)
        if model.roles.continuous:
            return model.density(figures)
        chances = batch.as_given(figures) * batch.offered
        if model.roles.compound:
            return by_part(chances, model.actions)
        return chances / chances.sum(axis=1, keepdims=True) if model.roles.kind == "one" else chances

    def observe(self, situations: Situations, choices: Any, rewards: Any = None, who: Any = None) -> None:
        """A label for each person; or a row of true and false, if several may be taken; or a row of amounts."""
        states = self._states[places := self._places(who, distinct=True)]
        batch = _Batch(self.model, situations, len(states))
        batch.answer(choices)
        if rewards is not None:
            batch.vectors[:, chunks.REWARD] = self.model.encoder.encode_reward(
                _numbers(rewards, "rewards", (len(states),))
            )
        self.model.runner.observe_many(states, batch.vectors)
        self._states[places] = states

    def new_episode(self, who: Any = None) -> None:
        states = self._states[places := self._places(who, distinct=False)]
        vectors = np.tile(self.model.live.blank(1), (len(states), 1))
        vectors[:, chunks.NEW_EPISODE] = 1
        self.model.runner.observe_many(states, vectors)
        self._states[places] = states

    def _state_of(self, person: Person) -> np.ndarray:
        if person.model is not self.model:
            raise InputError("These people were met by different models. A crowd shares one.")
        return person.state

    def _places(self, who: Any, distinct: bool) -> slice | np.ndarray:
        if who is None:
            return slice(None)
        try:
            places = np.arange(len(self))[who].ravel()
        except IndexError as error:
            raise InputError(f"who must be places below {len(self):,}, or a mask ({error}).") from error
        if distinct and len(np.unique(places)) < len(places):
            raise InputError("Someone is in who twice. Observe their decisions in turn.")
        return places


class _Batch:
    """A decision for each person, as in `Shape.parts_of`. Options on offer come first, unless aligned."""

    def __init__(self, model: "Model", situations: Situations, count: int) -> None:
        self.model, shape, encoder = model, model.method.shape, model.encoder
        if not hasattr(situations, "keys") and not isinstance(situations, pl.DataFrame):
            raise InputError("A crowd takes a dict with an array for each feature.")
        names = situations.columns if isinstance(situations, pl.DataFrame) else list(situations.keys())
        given = {
            column.name: situations[encoder.require(column.name, names, "the situations")] for column in encoder.columns
        }
        labels, available = (
            situations[name] if (name := find(key, names)) else None
            for key in (model.live.option_key, model.live.available_key)
        )
        own = encoder.columns[len(encoder.situation.columns) :]
        width = len(model.actions) or max(
            (
                (np.asarray(each).shape or (1,))[-1]
                for each in (labels, available, *(given[column.name] for column in own))
            ),
            default=1,
        )
        self.vectors, grid = np.tile(model.live.blank(width), (count, 1)), (count, width)
        self.offered = np.ones(grid, bool) if available is None else _numbers(available, "available", grid) > 0
        if not self.offered.any(axis=1).all():
            raise InputError(f"No option is on offer in row {self.offered.any(axis=1).argmin()}. Give at least one.")
        self.order = None if shape.aligned or self.offered.all() else np.argsort(~self.offered, axis=1, kind="stable")
        self.codes = _codes(
            encoder.identity, model.actions or (np.arange(width) if labels is None else labels), "option", grid
        )
        _, options, *answers = shape.parts_of(self.vectors)
        options[:, :width, 0] = self._moved(self.codes * (self.offered | shape.aligned))
        for place, column in enumerate(encoder.columns):
            size = (count,) if place < len(encoder.situation.columns) else grid
            raw = (
                _codes(column, given[column.name], column.name, size)
                if isinstance(column, Text)
                else _numbers(given[column.name], column.name, size)
            )
            encoded = encoder.standardised(raw, place)
            if len(size) == 1:
                self.vectors[:, chunks.SITUATION + place] = encoded
            else:
                options[:, :width, 1 + place - len(encoder.situation.columns)] = self._moved(encoded)
        if shape.aligned:
            answers[0][:] = np.where(self.offered & (not model.roles.continuous), 0, np.nan)

    def answer(self, choices: Any) -> None:
        model, grid = self.model, self.offered.shape
        if model.roles.kind == "one":
            picked = (
                self.codes == _codes(model.encoder.identity, choices, "choices", grid[:1])[:, None]
            ) & self.offered
            if (wrong := picked.sum(axis=1) != 1).any():
                raise InputError(
                    f"The choice in row {wrong.argmax()} is not one of the options on offer there, or is two of them."
                )
            self.vectors[:, chunks.CHOSEN] = self._moved(picked).argmax(axis=1)
            return
        values = _numbers(np.reshape(choices, (-1, 1)) if grid[1] == 1 else choices, "choices", grid)
        if not model.roles.continuous and not ((values == 0) | ((values == 1) & self.offered)).all():
            raise InputError("The choices must be true or false for each option, and true only for those on offer.")
        self.vectors[:, chunks.CHOSEN], answers = 0, model.method.shape.parts_of(self.vectors)[2][:, : grid[1]]
        answers[:] = model.encoder.encode_amounts(values) if model.roles.continuous else answers + self._moved(values)

    def as_given(self, figures: np.ndarray) -> np.ndarray:
        figures = figures[:, : self.offered.shape[1]].astype(float)
        return figures if self.order is None else np.take_along_axis(figures, np.argsort(self.order, axis=1), axis=1)

    def _moved(self, values: np.ndarray) -> np.ndarray:
        return values if self.order is None else np.take_along_axis(values, self.order, axis=1)


def _numbers(values: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    try:
        numbers = np.asarray(values, float)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name!r} must be an array of numbers, with NaN for a gap ({error}).") from error
    if np.isinf(numbers).any():
        raise InputError(f"{name!r} has an infinity. It must be finite, or NaN if unknown.")
    return _filling(numbers, name, shape)


def _codes(column: Text, labels: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    labels = np.asarray(labels)
    distinct, position = (
        (labels.ravel(), slice(None)) if labels.dtype == object else np.unique(labels.ravel(), return_inverse=True)
    )
    codes = np.array([column.code(cells.one_label(label)) for label in distinct.tolist()], float)
    return _filling(codes[position].reshape(labels.shape), name, shape)


def _filling(values: np.ndarray, name: str, shape: tuple[int, ...]) -> np.ndarray:
    try:
        return np.broadcast_to(values, shape)
    except ValueError as error:
        raise InputError(f"{name!r} has the shape {values.shape}, where {shape} is needed.") from error
