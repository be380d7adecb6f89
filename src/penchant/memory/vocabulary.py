"""What the hierarchy's keys mean: variables, their values, and values given parents."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, time, timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np

from penchant.errors import InputError
from penchant.log.cells import is_gap
from penchant.memory.bins import Bins, Interval
from penchant.memory.episode import Parents
from penchant.memory.fit import CONTEXT, RULE, VALUE

Columns = Mapping[str, Sequence[Any]]
Meaning = tuple[int, str, Any]
"""A kind of key, a variable, and: its value; its parents' value keys; or, for a rule, its value and context keys."""

USUAL_BINS = 8


class _Keys(dict[Any, int]):
    """Known keys are found at the speed of a dict. `otherwise` deals with the rest."""

    otherwise: Callable[[Any], int]

    def __missing__(self, item: Any) -> int:
        return self.otherwise(item)


class Vocabulary:
    def __init__(self, bins: int | Mapping[str, int]) -> None:
        self.wanted_bins = bins
        self.meanings: list[Meaning] = [(VALUE, "", None)]
        self.values: dict[str, _Keys] = {}
        self.others: dict[tuple[int, str], _Keys] = {}
        self.bins: dict[str, Bins] = {}
        self.types: dict[str, str] = {}
        self.parents: dict[str, dict[str, None]] = {}
        """Of each variable that has had parents: all that it has had."""

    def facts(self, columns: Columns, parents: Parents, learning: bool) -> np.ndarray:
        """(episode, variable, 3): see `fit`. Unless `learning`, whatever is unknown has the key 0."""
        keys = {name: self._value_keys(name, values, learning) for name, values in columns.items()}
        facts = np.zeros((len(keys), 3, max(map(len, keys.values()), default=1)), np.int32)
        for own, (name, values) in zip(facts, keys.items(), strict=True):
            own[VALUE] = own[RULE] = values
            if given := [keys[parent] for parent in sorted(parents.get(name, ())) if parent in keys]:
                known = (tuple(filter(None, row)) if value else () for value, *row in zip(values, *given, strict=True))
                own[CONTEXT] = contexts = list(map(self._table(CONTEXT, name, learning), known))
                own[RULE] = list(map(self._table(RULE, name, learning), zip(values, contexts, strict=True)))
        return np.ascontiguousarray(facts.transpose(2, 0, 1))

    def label(self, name: str, value: Any, learning: bool = False) -> Any:
        """A value as the memory knows it: plain, binned if continuous, and None if it is a gap."""
        value = _plain(name, value)
        if learning and isinstance(value, float) and name not in self.bins:
            self.bins[name] = Bins(self._bins_for(name))
        if name in self.bins and isinstance(value, int | float) and not isinstance(value, bool):
            return self.bins[name].of(float(value), learning)
        return value

    def learn(self, meaning: Meaning) -> int:
        kind, name, content = meaning
        table = (
            self.values.setdefault(name, _Keys()) if kind == VALUE else self.others.setdefault((kind, name), _Keys())
        )
        if kind == CONTEXT:
            self.parents.setdefault(name, {}).update(dict.fromkeys(self.meanings[key][1] for key in content))
        if content not in table:
            table[content] = len(self.meanings)
            self.meanings.append(meaning)
        return table[content]

    def settings(self) -> dict[str, Any]:
        bins = {name: [own.wanted, own.lows, own.highs] for name, own in self.bins.items()}
        return {"wanted_bins": self.wanted_bins, "bins": bins, "types": self.types, "meanings": self.meanings[1:]}

    @classmethod
    def from_settings(cls, saved: Mapping[str, Any]) -> "Vocabulary":
        vocabulary = cls(saved["wanted_bins"])
        vocabulary.types = dict(saved["types"])
        for name, (wanted, lows, highs) in saved["bins"].items():
            own = vocabulary.bins[name] = Bins(wanted)
            own.lows, own.highs = lows, highs
        for kind, name, content in saved["meanings"]:
            if isinstance(content, list):
                content = Interval(*content) if kind == VALUE else tuple(content)
            vocabulary.learn((kind, name, content))
        return vocabulary

    def _bins_for(self, name: str) -> int:
        return self.wanted_bins if isinstance(self.wanted_bins, int) else self.wanted_bins.get(name, USUAL_BINS)

    def _value_keys(self, name: str, values: Sequence[Any], learning: bool) -> list[int]:
        if not isinstance(name, str):
            raise InputError(f"A variable's name must be text, and {name!r:.60} is not.")
        if not learning and name not in self.values:
            return [0] * len(values)
        keys = self.values.setdefault(name, _Keys())
        if not keys:
            self._start_bins(name, values)

        def otherwise(value: Any) -> int:
            label = self.label(name, value, learning)
            return keys.get(label) or (self.learn((VALUE, name, label)) if learning and label is not None else 0)

        keys.otherwise = otherwise
        try:
            return list(map(keys.__getitem__, values))
        except TypeError:
            return list(map(otherwise, values))

    def _start_bins(self, name: str, values: Sequence[Any]) -> None:
        asked = not isinstance(self.wanted_bins, int) and name in self.wanted_bins
        if asked or any(issubclass(kind, float | np.floating) for kind in set(map(type, values))):
            numbers = [value for value in values if isinstance(value, Real) and math.isfinite(value)]
            if numbers:
                self.bins[name] = Bins(self._bins_for(name))
                self.bins[name].start_with(np.array(numbers, float))

    def _table(self, kind: int, name: str, learning: bool) -> Callable[[Any], int]:
        def otherwise(content: tuple[int, ...]) -> int:
            if not content or not content[-1]:
                return content[0] if content else 0
            return self.learn((kind, name, content)) if learning else 0

        keys = self.others.setdefault((kind, name), _Keys())
        keys.otherwise = otherwise
        return keys.__getitem__


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, np.ndarray) and is_gap(value):
        return None
    if isinstance(value, bool | Interval):
        return value
    if isinstance(value, str | date | time | timedelta):
        return str(value)
    if isinstance(value, Integral):
        return int(value)
    if hasattr(value, "__float__") and not hasattr(value, "__len__") and not math.isinf(value):
        return float(value)
    raise InputError(f"{name!r} is {value!r:.60}. A value must be text, a finite number, true or false, or None.")
