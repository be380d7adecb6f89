"""One person, met live: Python dicts in, probabilities out."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from penchant import storage
from penchant.density import Density
from penchant.errors import InputError, listed, suggestion
from penchant.learning import chunks
from penchant.learning.chunks import Shape
from penchant.learning.outcomes import Forecaster
from penchant.log import cells
from penchant.log.building import MOST_OPTIONS
from penchant.log.encoding import Encoder, Number, Text
from penchant.log.log import in_order
from penchant.log.nesting import flattened
from penchant.log.roles import Roles, find
from penchant.methods.people import People
from penchant.text import Section, Shown

if TYPE_CHECKING:
    from penchant.methods.model import Model

Row = Mapping[str, Any]
Situation = Sequence[Row] | Row
"""A list of options or, for a model of a steps log, one observation."""

FIRST_ROW = np.zeros(1, np.intp)
PLAIN_NUMBERS = frozenset({int, float, bool, np.float64, np.float32, np.int64, np.int32})


class Person(Shown):
    """What is believed about one person. Get one from `Model.meet` or `Model.resume`."""

    def __init__(self, model: "Model", state: np.ndarray | None = None) -> None:
        self.model, self._live = model, model.live
        self._state: Any = np.zeros(model.runner.state_size, np.float32) if state is None else state

    @property
    def state(self) -> np.ndarray:
        return np.asarray(self._state)

    def sections(self) -> list[Section]:
        if not self.state.any():
            return [f"A stranger to a {self.model.method.name!r} model."]
        beliefs = self.model.beliefs(np.stack([self.state, 0 * self.state]))
        rows = [[name, f"{now:.2f}", f"{start:.2f}"] for name, (now, start) in beliefs.items()]
        return [
            f"Someone known to a {self.model.method.name!r} model. "
            "For their effects in your units, see penchant.profile.",
            *([[["belief", "now", "of a stranger"], *rows]] if rows else []),
        ]

    def predict(self, situation: Situation) -> Any:
        """A dict of the probability of each option or action or, for amounts, a `Density`. Nothing changes."""
        live = self._live
        labels, places, decision = live.encoded(situation)
        chances = live.runner.predict(self._state, decision)
        if live.roles.continuous:
            return Density.of(np.array(chances), *live.encoder.amount_units)
        if live.roles.compound:
            chances = by_part(np.array(chances), live.actions).tolist()
        total = sum(chances[: len(labels)]) if live.shape.kind == "one" else 1
        return {label: chances[place] / total for label, place in zip(labels, places, strict=True)}

    def observe(self, situation: Situation, choice: Any, reward: float | None = None) -> None:
        """Learn from a decision, and from the reward that it brought. If several may be taken, `choice` is a list."""
        live = self._live
        labels, places, decision = live.encoded(situation)
        if live.shape.kind == "one":
            decision[chunks.CHOSEN] = live.place_of(choice, labels)
        elif live.roles.continuous:
            amounts = np.array([_number(each, "action") for each in live.parts_of(choice).values()])
            decision[chunks.CHOSEN], decision[-len(amounts) :] = 0, live.encoder.encode_amounts(amounts)
        else:
            taken = _as_list(choice)
            if live.roles.compound:
                taken = [f"{part}={cells.one_label(label)}" for part, label in live.parts_of(choice).items()]
            decision[chunks.CHOSEN] = 0
            live.shape.parts_of(decision)[2][[places[live.place_of(each, labels)] for each in taken]] = 1
        if reward is not None:
            decision[chunks.REWARD] = live.encoder.encode_reward(_number(reward, "reward"))
        self._state = live.runner.observe(self._state, decision)

    def forecast(self, situation: Situation) -> float:
        """The episode's expected outcome, before this decision. For an outcome of 0 or 1, it is the chance of 1."""
        live = self._live
        if live.forecaster is None:
            raise InputError("This model forecasts no outcome. Fit it with --outcome, naming the column.")
        return float(live.forecaster.result(np.array(live.runner.reading(self._state, live.encoded(situation)[2])[0])))

    def new_episode(self) -> None:
        """Forget what belongs to the episode, such as its rewards. The belief about the person stays."""
        live = self._live
        decision = live.blank(1)
        decision[chunks.NEW_EPISODE] = 1
        self._state = live.runner.observe(self._state, decision)

    def save(self, path: storage.PathLike) -> None:
        """Write a few kilobytes, from which `Model.resume` carries on."""
        replace(self._live.nobody, ids=["0"], episodes=[""], states=self.state[None]).save(path)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Person":
        """A state is replaced and never altered, so a copy may share it."""
        return Person(self.model, self._state)


class Live:
    """What all of a model's people share: how a dict becomes the one array that compiled code takes."""

    def __init__(
        self,
        runner: Any,
        forecaster: Forecaster | None,
        shape: Shape,
        encoder: Encoder,
        roles: Roles,
        actions: tuple[Any, ...],
        nobody: People,
    ) -> None:
        self.runner, self.shape, self.encoder, self.nobody = runner, shape, encoder, nobody
        self.forecaster, self.roles = forecaster, roles
        self.actions, self.action_codes = actions, list(range(1, len(actions) + 1))
        self.option_key, self.available_key = (roles.parts.get(part, part) for part in ("option", "available"))
        self.readers = [(column.name, column if isinstance(column, Text) else None) for column in encoder.columns]
        self.names = frozenset(column.name for column in encoder.columns)
        self.head, self.row = shape.head, shape.row
        self.blanks: dict[int, np.ndarray] = {}

    def blank(self, options: int) -> np.ndarray:
        """A question with room for so many options, and none on offer yet."""
        if options not in self.blanks:
            if not 0 < options <= MOST_OPTIONS:
                raise InputError(f"{options:,} options are on offer. There must be from 1 to {MOST_OPTIONS:,}.")
            blank = np.zeros(
                self.head + (self.row + (self.shape.kind != "one")) * self.shape.width_for(options), np.float32
            )
            blank[[chunks.CHOSEN, chunks.REWARD]] = chunks.PADDING, np.nan
            self.blanks[options] = blank
        return self.blanks[options].copy()

    def encoded(self, situation: Any) -> tuple[Sequence[Any], Sequence[int], np.ndarray]:
        """The labels on offer as the user gave them, their places, and the decision as a question."""
        try:
            rows, labels = self._steps(situation) if self.actions else self._options(situation)
            if not self.names <= rows[0].keys():
                rows = self._completed(rows)
        except (AttributeError, TypeError) as error:
            wanted = "one dict of the observation" if self.actions else "a list with a dict for each option"
            raise InputError(f"This model takes {wanted}, and cannot read {situation!r:.80}.") from error
        decision, identity = self.blank(1 if self.shape.aligned else len(labels)), self.encoder.identity
        codes = (
            self.action_codes if labels is self.actions else [identity.code(cells.one_label(label)) for label in labels]
        )
        if len(set(labels)) < len(labels):
            raise InputError(f"An option appears twice among {listed(labels)}. Give each its own {self.option_key!r}.")
        raw = [
            text.code(cells.one_label(row.get(name))) if text else _number(row.get(name), name)
            for row in rows
            for name, text in self.readers
        ]
        shared, own = self.encoder.encode(
            np.array(raw, float).reshape(len(rows), -1), FIRST_ROW if len(rows) > 1 else None
        )
        decision[chunks.SITUATION : self.head] = shared
        if self.shape.aligned:
            return self._aligned(labels, codes, decision)
        options = decision[self.head : self.head + self.row * len(codes)].reshape(len(codes), -1)
        options[:, 0], options[:, 1:] = codes, own
        return labels, range(len(labels)), decision

    def place_of(self, choice: Any, labels: Sequence[Any]) -> int:
        if isinstance(choice, list | set) or (isinstance(choice, np.ndarray) and choice.ndim):
            raise InputError(f"The choice is {choice!r:.60}. It must be one of {listed(labels)}.")
        if choice in labels:
            return labels.index(choice)
        code, *codes = (self.encoder.identity.code(cells.one_label(each)) for each in (choice, *labels))
        if code not in codes:
            raise InputError(f"The choice {choice!r} was not on offer. It must be one of {listed(labels)}.")
        return codes.index(code)

    def parts_of(self, action: Any) -> dict[str, Any]:
        """From a list of the parts in their order, or a dict of them."""
        names = [
            *dict.fromkeys(str(label).partition("=")[0] if self.roles.compound else label for label in self.actions)
        ]
        names = in_order(names)
        values = [action[name] for name in names if name in action] if isinstance(action, Mapping) else _as_list(action)
        if len(values) != len(names):
            raise InputError(f"The action is {action!r:.60}. It must have the parts {listed(names)}.")
        return dict(zip(names, values, strict=True))

    def _aligned(
        self, labels: Sequence[Any], codes: list[int], decision: np.ndarray
    ) -> tuple[Sequence[Any], Sequence[int], np.ndarray]:
        """Every action keeps its place. One that the model has never seen is left out."""
        known = {label: code - 1 for label, code in zip(labels, codes, strict=True) if code <= len(self.actions)}
        _, options, answers = self.shape.parts_of(decision)
        options[:, 0], answers[:] = self.action_codes, np.nan
        answers[list(known.values())] = np.nan if self.roles.continuous else 0
        return list(known), list(known.values()), decision

    def _options(self, situation: Sequence[Row]) -> tuple[Sequence[Row], Sequence[Any]]:
        key, available, rows, labels = self.option_key, self.available_key, [], []
        for place, row in enumerate(situation):
            if available not in row or _number(row[available], available) > 0:
                rows.append(row)
                labels.append(row[key] if key in row else row.get("option", place))
        if not rows:
            raise InputError("No option is on offer. Give at least one.")
        return rows, labels

    def _steps(self, situation: Row) -> tuple[Sequence[Row], Sequence[Any]]:
        allowed = situation.get(self.available_key)
        if isinstance(allowed, str):
            raise InputError(f"{self.available_key!r} is {allowed!r}. It must be a list of actions.")
        return [situation], self.actions if allowed is None else list(allowed)

    def _completed(self, rows: Sequence[Row]) -> Sequence[Row]:
        """Rows with the model's spelling of each key. A feature that never had gaps must be there."""
        rows = [flattened(row) for row in rows]
        keys = list({key for row in rows for key in row if isinstance(key, str)})
        spelling = {column.name: find(column.name, keys) for column in self.encoder.columns}
        columns: Sequence[Number | Text] = self.encoder.columns
        for column in columns:
            if spelling[column.name] is None and not column.gaps:
                raise InputError(
                    f"The feature {column.name!r} is missing.{suggestion(column.name, keys)} Give it, as None "
                    "if unknown."
                )
        return [{name: row.get(key or name) for name, key in spelling.items()} for row in rows]


def by_part(chances: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """A compound action has one label for each part, so each part's probabilities sum to 1."""
    parts = np.array([label.partition("=")[0] for label in labels])
    return chances / (chances @ (parts[:, None] == parts))


def _as_list(choice: Any) -> list[Any]:
    if isinstance(choice, np.ndarray):
        return choice.ravel().tolist()
    return [choice] if isinstance(choice, str) or not isinstance(choice, Iterable) else list(choice)


def _number(value: Any, name: str) -> float:
    try:
        number = value if type(value) in PLAIN_NUMBERS else cells.one_number(value)
        if not math.isinf(number):
            return number
    except (ValueError, TypeError, OverflowError):
        pass
    raise InputError(f"{name!r} is {value!r:.60}. It must be a finite number, or None if unknown.")
