"""From weighted examples to a policy's weights, by the shared training loop."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from penchant.cloning import network
from penchant.cloning.outputs import Amounts, Outputs
from penchant.learning import training
from penchant.learning.chunks import SITUATION, WEIGHT, Chunk, Rows
from penchant.learning.densities import Mixture
from penchant.learning.layers import log_softmax
from penchant.learning.packing import Shapes
from penchant.learning.threads import Advance
from penchant.learning.weights import Arrays, Prior, Weights

SPREAD, WIDENING = 0.3, 0.05
LINEAR = Prior(30.0, pace=30.0)


@dataclass(frozen=True)
class Examples:
    numbers: np.ndarray
    codes: np.ndarray
    action: np.ndarray
    weight: np.ndarray
    allowed: np.ndarray | None = None


@dataclass(frozen=True)
class Imitation:
    """The log-loss of the demonstrated action. A chunk's heads hold the numbers, the codes and then the action."""

    numbers: int
    vocabulary: int
    outputs: Outputs
    width: int
    noisy: bool
    in_bulk = True

    def state_shapes(self) -> Shapes:
        return {}

    def losses(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        width, first = self.width, 1 / math.sqrt(2 * self.numbers + 1)
        layers = {
            "numbers": ((self.numbers, width), first),
            "codes": ((self.vocabulary, width), first / 2),
            "first": ((width,), 0),
            "hidden": ((width, width), width**-0.5),
            "second": ((width,), 0),
            "actions": ((width, self.outputs.size), 0.1 * width**-0.5),
            "third": ((self.outputs.size,), 0.5 * isinstance(self.outputs, Amounts)),
        }
        arrays = {
            name: weights.learned(name, shape, Prior(0.3 if self.noisy else 1.0, start=start, noisy=self.noisy))
            for name, (shape, start) in layers.items()
        }
        if self.noisy and not isinstance(self.outputs, Amounts):
            # Where a straight line will do, it is preferred, since it holds far from the demonstrations too.
            arrays["linear"] = weights.learned("linear", (self.numbers, self.outputs.size), LINEAR)
        parts = len(self.outputs.lows if isinstance(self.outputs, Amounts) else self.outputs.parts)
        numbers, codes, action = jnp.split(
            chunk.heads[SITUATION:, 0].T, [self.numbers, len(chunk.heads) - SITUATION - parts], axis=1
        )
        figures = network.logits(arrays, numbers, codes.astype(jnp.int32))
        if isinstance(self.outputs, Amounts):
            mixture = Mixture.of(self.outputs.floored(figures).T, parts)
            mixture = mixture._replace(log_shares=jax.nn.log_softmax(mixture.log_shares, axis=0))
            # Free spreads would write off hard steps as noise. So means and shares learn at a fixed spread.
            placing = mixture._replace(log_spreads=jnp.full_like(mixture.means, math.log(SPREAD)))
            widening = Mixture(*jax.lax.stop_gradient(mixture[:2]), mixture.log_spreads)
            return state, (placing.loss(action.T) + WIDENING * widening.loss(action.T))[None]
        allowed, total = chunk.offered[:, 0].T if chunk.options.shape[1] else jnp.array(True), jnp.zeros(len(action))
        for logits, taken in zip(self.outputs.split(figures), action.T, strict=True):
            picked = np.arange(logits.shape[1]) == taken[:, None]
            total -= jnp.where(picked, log_softmax(logits, allowed, axis=1), 0).sum(axis=1)
        return state, total[None]


def trained(
    objective: Imitation,
    examples: Examples,
    count: float,
    budget: training.Budget,
    rng: np.random.Generator,
    advance: Advance,
) -> Arrays:
    """`count` is how many examples the priors are weighed against."""
    return training.train(objective, {}, _batches(examples, budget, rng), count, budget, rng, advance)


def _batches(examples: Examples, budget: training.Budget, rng: np.random.Generator) -> Iterator[Rows]:
    """Each example comes as often as its weight says, in shuffled passes."""
    heads = np.zeros((len(examples.action), SITUATION), np.float32)
    heads[:, WEIGHT] = 1
    heads = np.hstack(
        [heads, examples.numbers, examples.codes, examples.action.reshape(len(heads), -1)], dtype=np.float32
    )
    size, edges = budget.stride * budget.lanes, np.cumsum(examples.weight) / examples.weight.sum()
    length = size * -(-len(heads) // size)
    while True:
        times = np.diff(np.floor(edges * length + rng.random()).clip(max=length), prepend=0).astype(int)
        order = rng.permutation(np.repeat(np.arange(len(heads)), times))
        for rows in np.resize(order, (length // size, budget.stride, budget.lanes)):
            masks = np.empty((*rows.shape, 0)) if examples.allowed is None else examples.allowed[rows]
            yield heads.take(rows, axis=0), masks[..., None].astype(np.float32)
