"""Running a trained predictor: over whole logs, and one decision at a time."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import NEW_PERSON, PADDING, Chunk, Decisions, Shape, lanes_for
from penchant.learning.compiling import compiled, compiled_whole
from penchant.learning.packing import Packing, Shapes
from penchant.learning.threads import Advance, in_threads
from penchant.learning.weights import Arrays, Weights

WIDE, NARROW = (4, 128), (64, 8)
"""The (length, lanes) of a chunk: for many people of similar length, and for a few."""
WORTHWHILE_FILL = 0.1
POLLS = 600


class Predictor(Protocol):
    """What is run. It must be hashable, and equal predictors share compiled code."""

    def __hash__(self) -> int: ...

    @property
    def shape(self) -> Shape: ...

    def state_shapes(self) -> Shapes: ...

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        """The state after the chunk, and each option's log-probability given only earlier decisions."""


class Runner:
    """A predictor with its weights. States are packed, and a stranger's is all zeros."""

    def __init__(self, predictor: Predictor, arrays: Arrays) -> None:
        packing = Packing.of({name: array.shape for name, array in arrays.items()})
        self.state_size = Packing.of(predictor.state_shapes()).size
        self.weights = jax.device_put(packing.pack(arrays, np.empty(0, np.float32)))
        self.programs = _programs(predictor, packing)

    def predict(self, state: Any, decision: np.ndarray) -> list[float]:
        """One decision is its head and its options' rows, end to end."""
        chances = self.programs.predict(self.weights, state, decision)
        # The answer takes a few microseconds. Falling asleep on it and being woken takes many times longer.
        for _ in range(POLLS):
            if chances.is_ready():
                break
        return np.asarray(chances).tolist()

    def observe(self, state: Any, decision: np.ndarray) -> jax.Array:
        return self.programs.observe(self.weights, state, decision)

    def replay(self, decisions: Decisions, states: np.ndarray | None, advance: Advance) -> np.ndarray:
        """The probability of each option on offer, in the order of `decisions.index()`.

        Given a state for each person, start from those, and overwrite them with the states that they end in.
        """
        sizes = decisions.size[decisions.index()]
        firsts, probabilities = np.cumsum(sizes) - sizes, np.empty(sizes.sum())
        before = np.cumsum(decisions.lengths) - decisions.lengths

        def replay_group(group: tuple[np.ndarray, int, int], advance: Advance) -> None:
            people, length, lanes = group
            lengths, starts, offsets = (
                np.pad(column[people], (0, lanes - len(people)))
                for column in (decisions.lengths, decisions.starts, before)
            )
            state: Any = np.zeros((self.state_size, lanes), np.float32)
            if states is not None:
                state[:, : len(people)] = states[people].T
            for start in range(0, lengths.max(), length):
                time = np.arange(start, start + length)[:, None]
                index = np.where(time < lengths, starts + time, PADDING)
                heads, options = decisions.rows(index)
                heads[..., NEW_PERSON] = 0
                state, chances = self.programs.replay(self.weights, state, heads, options)
                place = np.arange(options.shape[2])
                offered = place < decisions.size[index][..., None]
                entries = firsts.take(offsets + time, mode="clip")[..., None] + place
                probabilities[entries[offered]] = np.asarray(chances).transpose(1, 2, 0)[offered]
                advance(np.count_nonzero(time < lengths) / len(sizes))
            if states is not None:
                states[people] = np.asarray(state).T[: len(people)]

        in_threads(replay_group, _groups(decisions), advance)
        probabilities /= np.repeat(np.add.reduceat(probabilities, firsts), sizes)
        return probabilities


def _groups(decisions: Decisions) -> Iterator[tuple[np.ndarray, int, int]]:
    """People of similar length run side by side, so that nobody is padded to the longest."""
    waiting, widest = np.argsort(-decisions.lengths, kind="stable"), int(decisions.size.max())
    few = len(waiting) <= 2 * NARROW[1]
    while len(waiting):
        lengths = decisions.lengths[waiting[: WIDE[1]]]
        filled = lengths.sum() >= WORTHWHILE_FILL * WIDE[1] * lengths[0]
        length, lanes = WIDE if not few and (filled or lengths[0] <= 4 * NARROW[0]) else NARROW
        cells, lanes = lanes_for(length * lanes, widest), lanes_for(lanes, widest)
        yield waiting[:lanes], cells // lanes, lanes
        waiting = waiting[lanes:]


class _Programs(NamedTuple):
    replay: Callable[..., Any]
    predict: Callable[..., Any]
    observe: Callable[..., Any]


@lru_cache(maxsize=64)
def _programs(predictor: Predictor, packing: Packing) -> _Programs:
    states, shape = Packing.of(predictor.state_shapes()), predictor.shape
    head, row = shape.head, shape.row

    def replay(
        weights: jax.Array, state: jax.Array, heads: jax.Array, options: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        after, log_chances = predictor.run(
            Weights(packing.unpack(weights)), states.unpack(state), Chunk.of_rows(heads, options)
        )
        # The floor keeps a possible option from being called impossible by float32's underflow.
        return states.pack(after, state[:0]), jnp.exp(jnp.maximum(log_chances, -30))

    def single(weights: jax.Array, state: jax.Array, decision: jax.Array) -> tuple[jax.Array, jax.Array]:
        after, chances = replay(
            weights, state[:, None], decision[None, None, :head], decision[head:].reshape(1, 1, -1, row)
        )
        return after[:, 0], chances[:, 0, 0]

    return _Programs(
        compiled(replay),
        compiled_whole(lambda *given: single(*given)[1]),
        compiled_whole(lambda *given: single(*given)[0]),
    )
