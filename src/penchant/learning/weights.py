"""Weights are named where they are used. Tracing a function once tells which it needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

Arrays = dict[str, Any]


@dataclass(frozen=True)
class Prior:
    """A Gaussian prior on an array of weights, and how training treats them."""

    scale: float
    mean: float = 0.0
    start: float = 0.0
    """The spread of the starting values about the mean."""
    pace: float = 1.0
    """A multiple of the learning rate."""
    evidence: float | None = None
    """If given, each column's scale is learned, and `scale` counts as this many weights' worth of evidence."""
    noisy: bool = True
    takes_turns: bool = False
    """If any weights do, they and the rest are trained alternately."""


class Weights:
    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self.arrays = arrays

    def learned(self, name: str, shape: tuple[int, ...], prior: Prior) -> jax.Array:
        return self.fixed(name).reshape(shape)

    def fixed(self, name: str) -> jax.Array:
        return self.arrays[name]

    def under(self, prefix: str) -> "Weights":
        """The weights of a part that was stored by `under`."""
        return Weights(
            {
                **self.arrays,
                **{
                    name.removeprefix(f"{prefix}."): array
                    for name, array in self.arrays.items()
                    if name.startswith(f"{prefix}.")
                },
            }
        )


def under(prefix: str, arrays: Arrays, shared: Arrays) -> Arrays:
    """A part's own arrays, renamed so that they can lie beside another's."""
    return {f"{prefix}.{name}": array for name, array in arrays.items() if name not in shared}


class Census(Weights):
    """Stands in for weights that do not exist yet, and notes each that is asked for."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        super().__init__(arrays)
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.priors: dict[str, Prior] = {}

    def learned(self, name: str, shape: tuple[int, ...], prior: Prior) -> jax.Array:
        if name in self.arrays:
            return super().learned(name, shape, prior)
        self.shapes[name], self.priors[name] = shape, prior
        return jnp.zeros(shape)
