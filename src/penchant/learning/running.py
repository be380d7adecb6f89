"""Running a trained predictor: over whole logs, and one decision at a time."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from penchant.learning import losses
from penchant.learning.chunks import NEW_PERSON, PADDING, Chunk, Decisions, Shape, lanes_for
from penchant.learning.compiling import compiled, compiled_whole, on_gpu
from penchant.learning.packing import Packing, Shapes
from penchant.learning.threads import Advance, in_threads
from penchant.learning.weights import Arrays, Weights

WIDE, NARROW = (4, 128), (64, 8)
"""The (length, lanes) of a chunk: for many people of similar length, and for a few."""
WIDE_ON_GPU = 16, 2048
CROWDS = 64, 512
"""How many people a call serves live: of a few, and of many."""
WORTHWHILE_FILL = 0.1
POLLS = 600


class Ran(NamedTuple):
    state: Arrays
    """After the chunk."""
    prediction: jax.Array
    """For each option, given only earlier decisions: see `losses.predicted`."""
    reading: jax.Array
    """(figure, time, lane): what was believed of the person before each decision."""


class Predictor(Protocol):
    """What is run. It must be hashable, and equal predictors share compiled code."""

    def __hash__(self) -> int: ...

    @property
    def shape(self) -> Shape: ...

    def state_shapes(self) -> Shapes: ...

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> Ran:
        """See `Ran`."""


class Runner:
    """A predictor with its weights. States are packed, and a stranger's is all zeros."""

    def __init__(self, predictor: Predictor, arrays: Arrays) -> None:
        packing = Packing.of({name: array.shape for name, array in arrays.items()})
        self.state_size = Packing.of(predictor.state_shapes()).size
        self.weights = jax.device_put(packing.pack(arrays, np.empty(0, np.float32)))
        self.shape, self.programs = predictor.shape, _programs(predictor, packing)

    def predict(self, state: Any, decision: np.ndarray) -> list[float]:
        """One decision is a vector: see `Shape.parts_of`."""
        chances = self.programs.predict(self.weights, state, decision)
        # The answer takes a few microseconds. Falling asleep on it and being woken takes many times longer.
        for _ in range(POLLS):
            if chances.is_ready():
                break
        return np.asarray(chances).tolist()

    def observe(self, state: Any, decision: np.ndarray) -> jax.Array:
        return self.programs.observe(self.weights, state, decision)

    def predict_many(self, states: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """Each has a row for each person."""
        blocks: dict[int, np.ndarray] = {}
        self._side_by_side(
            self.programs.predict_many, states, decisions, lambda rows, own: blocks.update({rows.start: own})
        )
        return np.concatenate([blocks[start] for start in sorted(blocks)])

    def observe_many(self, states: np.ndarray, decisions: np.ndarray) -> None:
        """The states are overwritten."""
        self._side_by_side(self.programs.observe_many, states, decisions, states.__setitem__)

    def replay(self, decisions: Decisions, states: np.ndarray | None, advance: Advance) -> np.ndarray:
        """The probability of each option, in the order of `decisions.index()`. For amounts, a row of figures each.

        Given a state for each person, start from those, and overwrite them with the states that they end in.
        """
        if decisions.shape.kind == "amounts":
            return self._columns(self.programs.replay, decisions, states, advance)
        sizes = decisions.size[decisions.index()]
        probabilities = self._walk(self.programs.replay, decisions, sizes, states, advance)
        if decisions.answers is None:
            probabilities /= np.repeat(np.add.reduceat(probabilities, np.cumsum(sizes) - sizes), sizes)
        return probabilities

    def readings(self, decisions: Decisions, states: np.ndarray | None, advance: Advance) -> np.ndarray:
        """(decision, figure): what the predictor reads before each decision. `states` are as in `replay`."""
        return self._columns(self.programs.readings, decisions, states, advance)

    def reading(self, state: Any, decision: np.ndarray) -> list[float]:
        return np.asarray(self.programs.reading(self.weights, state, decision)).tolist()

    def _side_by_side(
        self, program: Callable[..., Any], states: np.ndarray, decisions: np.ndarray, keep: Callable[..., None]
    ) -> None:
        lanes = CROWDS[len(states) > 4 * CROWDS[0]] * (8 if on_gpu() else 1)
        lanes = lanes_for(lanes, self.shape.parts_of(decisions)[1].shape[1])

        def block(start: int, _: Advance) -> None:
            own = [each[start : start + lanes] for each in (states, decisions)]
            filled = (np.pad(each, ((0, lanes - len(each)), (0, 0))) if len(each) < lanes else each for each in own)
            keep(slice(start, start + lanes), np.asarray(program(self.weights, *filled))[: len(own[0])])

        in_threads(block, range(0, max(len(states), 1), lanes), lambda share: None)

    def _columns(self, program: Any, decisions: Decisions, states: np.ndarray | None, advance: Advance) -> np.ndarray:
        count, rows = decisions.lengths.sum(), decisions.rows(np.zeros((1, 1), int))
        figures = jax.eval_shape(program, self.weights, np.zeros((self.state_size, 1), np.float32), *rows)[1].shape[0]
        return self._walk(program, decisions, np.full(count, figures), states, advance).reshape(count, figures)

    def _walk(
        self,
        program: Callable[..., Any],
        decisions: Decisions,
        sizes: np.ndarray,
        states: np.ndarray | None,
        advance: Advance,
    ) -> np.ndarray:
        """The first `sizes[i]` figures that the program gives for each decision, end to end."""
        firsts, figures = np.cumsum(sizes) - sizes, np.empty(sizes.sum())
        before = np.cumsum(decisions.lengths) - decisions.lengths

        def walk_group(group: tuple[np.ndarray, int, int], advance: Advance) -> None:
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
                rows = decisions.rows(np.where(time < lengths, starts + time, PADDING))
                rows[0][..., NEW_PERSON] = 0
                state, given = program(self.weights, state, *rows)
                place = np.arange(len(given))
                wanted = place < (sizes.take(offsets + time, mode="clip") * (time < lengths))[..., None]
                entries = firsts.take(offsets + time, mode="clip")[..., None] + place
                figures[entries[wanted]] = np.asarray(given).transpose(1, 2, 0)[wanted]
                advance(np.count_nonzero(time < lengths) / len(sizes))
            if states is not None:
                states[people] = np.asarray(state).T[: len(people)]

        in_threads(walk_group, _groups(decisions), advance)
        return figures


def _groups(decisions: Decisions) -> Iterator[tuple[np.ndarray, int, int]]:
    """People of similar length run side by side, so that nobody is padded to the longest."""
    waiting, widest = (
        np.argsort(-decisions.lengths, kind="stable"),
        int(decisions.size[decisions.index()].max(initial=1)),
    )
    few, wide = len(waiting) <= 2 * NARROW[1], WIDE_ON_GPU if on_gpu() else WIDE
    while len(waiting):
        lengths = decisions.lengths[waiting[: wide[1]]]
        filled = lengths.sum() >= WORTHWHILE_FILL * wide[1] * lengths[0]
        length, lanes = wide if not few and (filled or lengths[0] <= 4 * NARROW[0]) else NARROW
        cells, lanes = lanes_for(length * lanes, widest), lanes_for(lanes, widest)
        yield waiting[:lanes], cells // lanes, lanes
        waiting = waiting[lanes:]


class _Programs(NamedTuple):
    replay: Callable[..., Any]
    readings: Callable[..., Any]
    predict: Callable[..., Any]
    reading: Callable[..., Any]
    observe: Callable[..., Any]
    predict_many: Callable[..., Any]
    observe_many: Callable[..., Any]


@lru_cache(maxsize=64)
def _programs(predictor: Predictor, packing: Packing) -> _Programs:
    states, shape = Packing.of(predictor.state_shapes()), predictor.shape

    def walk(weights: jax.Array, state: jax.Array, *rows: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        chunk = Chunk.of_rows(*rows)
        after, prediction, reading = predictor.run(Weights(packing.unpack(weights)), states.unpack(state), chunk)
        return (
            states.pack(after, state[:0]),
            prediction if shape.kind == "amounts" else losses.chances(prediction, chunk),
            reading,
        )

    def many(weights: jax.Array, state: jax.Array, decisions: jax.Array) -> list[jax.Array]:
        after, chances, _ = walk(weights, state.T, *(part[None] for part in shape.parts_of(decisions)))
        return [after.T, chances[:, 0].T]

    def single(weights: jax.Array, state: jax.Array, decision: jax.Array) -> list[jax.Array]:
        rows = (part[None, None] for part in shape.parts_of(decision))
        return [result.ravel() for result in walk(weights, state[:, None], *rows)]

    return _Programs(
        compiled(lambda *given: walk(*given)[:2]),
        compiled(lambda *given: walk(*given)[::2]),
        compiled_whole(lambda *given: single(*given)[1]),
        compiled_whole(lambda *given: single(*given)[2]),
        compiled_whole(lambda *given: single(*given)[0]),
        compiled(lambda *given: many(*given)[1]),
        compiled(lambda *given: many(*given)[0]),
    )
