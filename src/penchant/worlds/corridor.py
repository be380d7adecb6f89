"""A ring of places that look alike, for estimating a hidden state. Some have a door or a lamp, and sensors err."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

SIGHTS = {
    "door": np.array([1, 0, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0]),
    "lamp": np.array([0, 0, 1, 1, 0, 0, 1, 0, 1, 0, 1, 1]),
}
LENGTH, STEPS, SLIP, MISREAD, RIGHTWARDS = 12, 50, 0.1, 0.05, 0.8


def walks(episodes: int, seed: int) -> pl.DataFrame:
    """A steps log. `place` is the state, which `door` and `lamp` only hint at."""
    rng, shape = np.random.default_rng(seed), (episodes, STEPS)
    right = rng.random(shape) < RIGHTWARDS
    moves = (2 * right - 1) * (rng.random(shape) >= SLIP)
    place = (rng.integers(LENGTH, size=(episodes, 1)) + moves.cumsum(axis=1) - moves) % LENGTH
    episode, step = np.indices(shape)
    columns = {"episode": episode, "step": step, "action": np.where(right, "right", "left"), "place": place}
    columns |= {name: sight[place] ^ (rng.random(shape) < MISREAD) for name, sight in SIGHTS.items()}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


def filtered(steps: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """The exact posterior over the last step's place."""
    belief = np.ones(LENGTH)
    for time, step in enumerate(steps):
        if time:
            belief = SLIP * belief + (1 - SLIP) * np.roll(belief, 1 if steps[time - 1]["action"] == "right" else -1)
        for name in SIGHTS.keys() & step.keys():
            belief = belief * np.where(SIGHTS[name] == step[name], 1 - MISREAD, MISREAD)
    return belief / belief.sum()
