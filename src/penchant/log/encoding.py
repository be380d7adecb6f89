"""From features to arrays. Every statistic is a quantile or a count, so row order cannot change it."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from penchant.errors import InputError, listed, suggestion
from penchant.log import cells
from penchant.log.log import Log
from penchant.log.roles import find
from penchant.log.source import Source

MOST_LABELS = 2_000
FEW_VALUES, RECURRENCES = 16, 10
LARGEST = 1e7
"""The bound on an encoded value. Whole numbers up to it are exact in float32."""
LARGEST_AMOUNT = 1e3
FIRST_STRANGER = 5_000_000


@dataclass(frozen=True)
class Number:
    """A numeric column. Its scale is negative if it is marked as decreasing."""

    name: str
    centre: float
    scale: float
    binary: bool
    quoted: bool
    """Whether it has many values that each recur, as list prices do."""
    gaps: bool

    @classmethod
    def of(cls, name: str, values: np.ndarray, sign: int = 1) -> "Number":
        known = values[~np.isnan(values)]
        least, low, high, most = np.quantile(known, [0, 0.1, 0.9, 1]) / 2 if len(known) else (0, 0, 0, 0)
        # 2.56 standard deviations lie between the deciles of a Gaussian.
        scale = (
            (high - low) / 1.28 or float(np.median(np.abs(known[known != 2 * low] / 2 - low))) if most > least else 1
        )
        distinct = len(np.unique(known))
        quoted = FEW_VALUES < distinct <= len(known) / RECURRENCES
        return cls(name, float(low + high), sign * float(scale), distinct <= 2, quoted, len(known) < len(values))


@dataclass(frozen=True)
class Text:
    """A column of categories. `labels[i]` has the code `first + i`, and a gap is the empty label."""

    name: str
    labels: tuple[str, ...]
    first: int

    @classmethod
    def of(cls, name: str, values: pl.Series, first: int) -> "Text":
        """A label seen once can teach nothing, so it is left out, as are all but the commonest."""
        counts = values.fill_null("").rename("label").value_counts().filter(pl.col("count") > 1)
        common = counts.sort("count", "label", descending=[True, False]).head(MOST_LABELS)
        return cls(name, tuple(sorted(common["label"])), first)

    @property
    def gaps(self) -> bool:
        return "" in self.labels

    @cached_property
    def codes(self) -> dict[str, int]:
        """Other spellings too: a file says 1.0 or True where a frame said 1 or true."""
        exact = {label: self.first + place for place, label in enumerate(self.labels)}
        aliases = {alias: code for label, code in exact.items() for alias in _spellings(label)}
        return aliases | exact

    def code(self, label: str) -> int:
        """An unseen label gets a code of its own, beyond any table, so that habits can still form."""
        return self.codes.get(label) or FIRST_STRANGER + zlib.crc32(label.encode(errors="replace")) % FIRST_STRANGER

    def column(self, values: pl.Series) -> np.ndarray:
        distinct, position = cells.factorised(cells.as_text(values).fill_null(""))
        return np.fromiter(map(self.code, distinct.to_list()), float, len(distinct))[position]


@dataclass(frozen=True)
class Block:
    numbers: tuple[Number, ...] = ()
    texts: tuple[Text, ...] = ()

    @property
    def columns(self) -> tuple[Number | Text, ...]:
        return (*self.numbers, *self.texts)


@dataclass(frozen=True)
class Encoder:
    """Columns that never differ within a decision describe its situation. The rest describe options."""

    situation: Block
    identity: Text
    directed: tuple[Number, ...]
    option: Block
    reward: Number | None
    amounts: tuple[Number, ...] = ()
    """One for each dimension of a continuous action."""

    @classmethod
    def of(cls, log: Log) -> "Encoder":
        directions = dict.fromkeys(log.roles.increasing, 1) | dict.fromkeys(log.roles.decreasing, -1)
        names = sorted(name for name, values in log.features.items() if values.n_unique() > 1)
        own = [name for name in names if log.layout == "options" and _varies_within(log.features[name], log)]
        for name in directions:
            if name not in own or log.features[name].dtype == pl.String:
                raise InputError(
                    f"{log.name}: column {name!r} cannot have a direction. --increasing and --decreasing need a "
                    "number that differs between the options of a decision."
                )
        labels = cells.as_text(log.labels)
        identity = Text("", tuple(labels), 1) if log.layout == "steps" else Text.of("", labels.gather(log.option), 1)
        lead = log.first if log.layout == "options" else np.arange(len(log))
        return cls(
            situation=_block({name: log.features[name].gather(lead) for name in names if name not in own}, 1),
            identity=identity,
            directed=tuple(
                Number.of(name, log.features[name].to_numpy(), directions[name]) for name in sorted(directions)
            ),
            option=_block(
                {name: log.features[name] for name in own if name not in directions}, len(identity.labels) + 1
            ),
            reward=None if np.isnan(log.reward).all() else Number.of("reward", log.reward),
            amounts=tuple(map(Number.of, labels, log.amounts.T)) if log.roles.continuous else (),
        )

    @classmethod
    def from_settings(cls, saved: dict[str, Any]) -> "Encoder":
        """The inverse of `dataclasses.asdict`."""

        def text(column: dict[str, Any]) -> Text:
            return Text(column["name"], tuple(column["labels"]), column["first"])

        def numbers(columns: list[dict[str, Any]]) -> tuple[Number, ...]:
            made = (Number(**column) for column in columns)
            return tuple(replace(own, centre=float(own.centre), scale=float(own.scale)) for own in made)

        def block(part: dict[str, Any]) -> Block:
            return Block(numbers(part["numbers"]), tuple(map(text, part["texts"])))

        named = [
            *saved["directed"],
            *(each for part in ("situation", "option") for kind in saved[part].values() for each in kind),
        ]
        if not all(isinstance(column["name"], str) for column in named):
            raise ValueError("a column has no name")
        reward = saved["reward"] and Number(**saved["reward"])
        return cls(
            block(saved["situation"]),
            text(saved["identity"]),
            numbers(saved["directed"]),
            block(saved["option"]),
            reward,
            numbers(saved.get("amounts", [])),
        )

    @cached_property
    def columns(self) -> tuple[Number | Text, ...]:
        """The features, in the order that `encode` takes them."""
        return (*self.situation.columns, *self.directed, *self.option.columns)

    def raw(self, log: Log) -> np.ndarray:
        """A log's features as numbers and codes, with a row for each of theirs."""
        raw = np.empty((len(log.option) if log.layout == "options" else len(log), len(self.columns)), order="F")
        for place, column in enumerate(self.columns):
            values = log.features[self.require(column.name, log.features, log.name)]
            if isinstance(column, Text):
                raw[:, place] = column.column(values)
            else:
                raw[:, place] = cells.numbers(Source(values.to_frame(column.name), log.name), column.name).to_numpy()
        return raw

    def encode(self, raw: np.ndarray, first: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Each decision's situation and each row's own columns. `first` has the rows that start a decision."""
        encoded, shared = self.standardised(raw), self._affine[2]
        situations = encoded[:, :shared]
        return (situations if first is None else np.fmax.reduceat(situations, first)), encoded[:, shared:]

    def standardised(self, raw: np.ndarray, columns: int | slice = slice(None)) -> np.ndarray:
        centres, scales, _ = self._affine
        return np.minimum(np.maximum((raw - centres[columns]) / scales[columns], -LARGEST), LARGEST)

    def encode_reward(self, reward: Any) -> Any:
        if self.reward is None:
            return np.nan
        return np.minimum(np.maximum((reward - self.reward.centre) / self.reward.scale, -LARGEST), LARGEST)

    @cached_property
    def amount_units(self) -> np.ndarray:
        """The centre and the scale of each dimension."""
        return np.array([(amount.centre, amount.scale) for amount in self.amounts]).T

    def encode_amounts(self, amounts: np.ndarray) -> np.ndarray:
        centres, scales = self.amount_units
        return np.clip((amounts - centres) / scales, -LARGEST_AMOUNT, LARGEST_AMOUNT)

    @staticmethod
    def require(name: str, columns: Iterable[str], source: str) -> str:
        """A feature of the model, spelled as `columns` has it."""
        found = find(name, list(columns))
        if found is None:
            raise InputError(
                f"{source}: there is no column {name!r}, which the model was fitted with.{suggestion(name, columns)} "
                f"Add it, or fit again with --ignore {name!r}. The columns are {listed(columns)}."
            )
        return found

    @cached_property
    def _affine(self) -> tuple[np.ndarray, np.ndarray, int]:
        pairs = [(column.centre, column.scale) if isinstance(column, Number) else (0, 1) for column in self.columns]
        centres, scales = np.array(pairs, float).reshape(-1, 2).T.copy()
        return centres, scales, len(self.situation.columns)


def _block(features: dict[str, pl.Series], first_code: int) -> Block:
    numbers, texts = [], []
    for name, values in features.items():
        if values.dtype == pl.String:
            texts.append(Text.of(name, values, first_code))
            first_code += len(texts[-1].labels)
        else:
            numbers.append(Number.of(name, values.to_numpy()))
    return Block(tuple(sorted(numbers, key=lambda number: (number.binary, not number.quoted))), tuple(texts))


def _varies_within(values: pl.Series, log: Log) -> bool:
    return not values.equals(values.gather(np.repeat(log.first, log.size)))


def _spellings(label: str) -> tuple[str, ...]:
    if label.lower() in ("true", "false"):
        return label.lower(), label.title(), label.upper()
    if label.removesuffix(".0").removeprefix("-").isdecimal():
        return label.removesuffix(".0"), label + ".0"
    return ()
