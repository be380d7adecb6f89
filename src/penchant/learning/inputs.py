"""From a chunk's encoded columns to what a network reads. Nothing here is learned."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from penchant.learning.chunks import REWARD, SITUATION, Chunk, Columns, Shape
from penchant.learning.layers import leading, merged, ramps, squash, stacked
from penchant.learning.weights import Weights


class Block(NamedTuple):
    """The inputs that come from the situation, or from each option."""

    levels: jax.Array
    bins: jax.Array
    codes: jax.Array


class Inputs(NamedTuple):
    situation: Block
    option: Block
    contrasts: jax.Array
    """Each option against the others on offer: its distance from their mean, and whether it is an extreme."""
    directed: jax.Array
    """(feature, basis, ...): bases that rise with each feature whose direction is fixed."""
    reward: jax.Array
    rewarded: jax.Array


def inputs_of(weights: Weights, shape: Shape, chunk: Chunk) -> Inputs:
    directed, own = jnp.split(chunk.options[1:], [shape.directed])
    option = _block(own, shape.option, weights.fixed("option.knots"))
    if shape.directed and shape.option.gaps:
        option = option._replace(levels=stacked(option.levels, jnp.isnan(directed)))
    directed = _filled(directed)
    # Actions that keep their places are the same throughout a chunk, so what depends on them is worked out once.
    actions = jnp.arange(1.0, shape.widest + 1)[None, :, None, None]
    return Inputs(
        situation=_block(chunk.heads[SITUATION:], shape.situation, weights.fixed("situation.knots")),
        option=option._replace(codes=actions if shape.aligned else stacked(chunk.identity[None], option.codes)),
        contrasts=_contrasts(own[: shape.option.numbers], shape.option, weights.fixed("option.spreads"), chunk.offered),
        directed=jnp.concatenate([squash(directed)[:, None], ramps(directed, weights.fixed("directed.knots"))], axis=1),
        reward=squash(_filled(chunk.heads[REWARD])),
        rewarded=~jnp.isnan(chunk.heads[REWARD]),
    )


def _block(encoded: jax.Array, columns: Columns, knots: jax.Array) -> Block:
    numbers, codes = jnp.split(encoded, [columns.numbers])
    filled = _filled(numbers)
    levels = stacked(squash(filled), jnp.isnan(numbers)) if columns.gaps else squash(filled)
    return Block(levels, merged(ramps(filled[: columns.measured], knots)), codes)


def _contrasts(numbers: jax.Array, columns: Columns, spreads: jax.Array, offered: jax.Array) -> jax.Array:
    known = offered & ~jnp.isnan(numbers)
    numbers = jnp.where(known, numbers, 0)
    mean = numbers.sum(axis=1, keepdims=True) / jnp.maximum(known.sum(axis=1, keepdims=True, dtype=jnp.float32), 1)
    centred = jnp.where(known, squash((numbers - mean) / leading(spreads, 4)), 0)
    measured, known = numbers[: columns.measured], known[: columns.measured]
    most = jnp.where(known, measured, -jnp.inf).max(axis=1, keepdims=True)
    least = jnp.where(known, measured, jnp.inf).min(axis=1, keepdims=True)
    return stacked(centred, known & (measured == most), known & (measured == least))


def _filled(numbers: jax.Array) -> jax.Array:
    return jnp.where(jnp.isnan(numbers), 0, numbers)
