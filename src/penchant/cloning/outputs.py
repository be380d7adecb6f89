"""What a policy's network gives: logits for labels, or a mixture density for amounts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from penchant.density import Density
from penchant.errors import InputError, listed

if TYPE_CHECKING:
    from penchant.worlds.tasks import Env

COMPONENTS, NARROWEST = 3, -3.0


@dataclass(frozen=True)
class Labels:
    """One label or, if `shape` is not empty, one for each part of a compound action."""

    parts: tuple[tuple[Any, ...], ...]
    shape: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return sum(map(len, self.parts))

    @cached_property
    def edges(self) -> list[int]:
        return np.cumsum([0, *map(len, self.parts)]).tolist()

    def act(self, logits: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        logits = logits if rng is None else logits + rng.gumbel(size=logits.shape)
        picks = [labels[own.argmax(axis=1)] for labels, own in zip(self._arrays, self.split(logits), strict=True)]
        return np.stack(picks, axis=1).reshape(-1, *self.shape) if self.shape else picks[0]

    def split(self, figures: Any) -> list[Any]:
        return [figures[:, low:high] for low, high in pairwise(self.edges)]

    def masked(self, logits: np.ndarray, masks: Any) -> np.ndarray:
        """A mask has a place for each label or, if they are whole numbers with some never taken, for each number."""
        masks, labels = np.atleast_2d(np.asarray(masks)), self._arrays[0]
        numbered = not self.shape and labels.dtype.kind == "i" and 0 <= labels.min() <= labels.max() < masks.shape[-1]
        masks = masks[:, labels] if numbered and masks.shape[-1] != self.size else masks
        if masks.dtype.kind not in "biuf" or masks.shape not in ((1, self.size), logits.shape):
            raise InputError(f"An action mask has a 0 or 1 for each of {listed(sum(self.parts, ()))}, in that order.")
        if not all(own.any(axis=1).all() for own in self.split(masks)):
            raise InputError("An action mask allows no action that the policy knows. Allow at least one.")
        return np.where(masks != 0, logits, -np.inf)

    @cached_property
    def _arrays(self) -> list[np.ndarray]:
        return [np.array(labels) for labels in self.parts]


@dataclass(frozen=True)
class Amounts:
    """Actions are kept between `lows` and `highs`: an environment's bounds, or else those of the demonstrations."""

    shape: tuple[int, ...]
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    centres: tuple[float, ...] = ()
    scales: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        return COMPONENTS * (1 + 2 * len(self.lows))

    def density(self, figures: np.ndarray) -> Density:
        return Density.of(self.floored(figures), np.array(self.centres), np.array(self.scales))

    def floored(self, figures: Any) -> Any:
        """A scripted demonstrator has no noise at all, and spreads that chase that leave the means unlearned."""
        arrays, first = figures.__array_namespace__(), COMPONENTS * (1 + len(self.lows))
        return arrays.concat([figures[:, :first], arrays.logaddexp(figures[:, first:], NARROWEST)], axis=1)

    def act(self, figures: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        density = self.density(figures)
        amounts = np.clip(density.mode if rng is None else density.sample(rng), self.lows, self.highs)
        return amounts.astype(np.float32).reshape(-1, *self.shape)


Outputs = Labels | Amounts


def outputs_of(env: "Env") -> Outputs:
    from gymnasium import spaces

    space, most = env.action_space, float(np.finfo(np.float32).max)
    if isinstance(space, spaces.Box):
        lows, highs = (tuple(np.clip(bound, -most, most).ravel().tolist()) for bound in (space.low, space.high))
        return Amounts(space.shape, lows, highs)
    if isinstance(space, spaces.Discrete):
        return Labels((tuple(range(space.start, space.start + space.n)),))
    if isinstance(space, spaces.MultiDiscrete):
        runs = zip(space.start.flat, space.nvec.flat, strict=True)
        return Labels(tuple(tuple(range(start, start + count)) for start, count in runs), space.shape)
    raise InputError(f"The environment's actions are {space}. They must be Discrete, MultiDiscrete or Box.")


def outputs_from(settings: dict[str, Any]) -> Outputs:
    """The inverse of `dataclasses.asdict`."""
    if "parts" in settings:
        return Labels(tuple(map(tuple, settings["parts"])), tuple(settings["shape"]))
    return Amounts(**{name: tuple(values) for name, values in settings.items()})


def fits_within(own: Outputs, theirs: Outputs) -> bool:
    if isinstance(own, Amounts):
        return isinstance(theirs, Amounts) and len(own.lows) == len(theirs.lows)
    return (
        isinstance(theirs, Labels)
        and len(own.parts) == len(theirs.parts)
        and all(set(labels) <= set(allowed) for labels, allowed in zip(own.parts, theirs.parts, strict=True))
    )
