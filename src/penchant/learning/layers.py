"""Small parts that every network shares."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from penchant.learning.weights import Prior, Weights

IMPOSSIBLE = -1e9
"""The logit of an option that is not on offer. It is finite, so that padding makes no NaN."""
LINEAR_REACH = 3.0
SMALL_VOCABULARY = 128


def dense(weights: Weights, name: str, inputs: jax.Array, width: int, prior: Prior) -> jax.Array:
    matrix = weights.learned(name, (width, len(inputs)), prior)
    # As a plain matrix product, its gradient needs no transposed copy of the inputs.
    return (matrix @ inputs.reshape(len(inputs), math.prod(inputs.shape[1:]))).reshape(width, *inputs.shape[1:])


def embed(weights: Weights, name: str, codes: jax.Array, vocabulary: int, width: int, prior: Prior) -> jax.Array:
    """The sum of a vector per row of `codes`. A code outside 1 to `vocabulary` adds nothing."""
    if vocabulary <= SMALL_VOCABULARY:
        return dense(weights, name, hot(codes, vocabulary).sum(axis=1), width, prior)
    table = weights.learned(name, (width, vocabulary), prior)
    place = jnp.where(codes > 0, codes.astype(jnp.int32) - 1, vocabulary)
    return jnp.moveaxis(jnp.take(table.T, place, axis=0, mode="fill", fill_value=0).sum(axis=0), -1, 0)


def hot(codes: jax.Array, vocabulary: int) -> jax.Array:
    return (leading(np.arange(1, vocabulary + 1, dtype=np.float32), codes.ndim + 1) == codes).astype(jnp.float32)


def leading(values: Any, axes: int) -> Any:
    """Add axes of length one, so that `values` lines up with the first axes of a larger array."""
    return values.reshape(*values.shape, *[1] * (axes - values.ndim))


def squash(values: jax.Array) -> jax.Array:
    """The identity for ordinary standardised values, and logarithmic for outliers."""
    inner = jnp.clip(values, -LINEAR_REACH, LINEAR_REACH)
    return inner + jnp.sign(values) * jnp.log1p(jnp.abs(values - inner))


def ramps(values: jax.Array, knots: jax.Array) -> jax.Array:
    """Piecewise-linear bins, as (feature, bin, ...). `knots` is (feature, bin + 1); a bin of no width gives 0."""
    low, high = leading(knots[:, :-1], values.ndim + 1), leading(knots[:, 1:], values.ndim + 1)
    slope = jnp.where(high > low, 1 / jnp.maximum(high - low, 1e-12), 0)
    return jnp.clip((values[:, None] - (low + high) / 2) * slope, -0.5, 0.5)


def stacked(*parts: jax.Array) -> jax.Array:
    """Join inputs along the feature axis."""
    return jnp.concatenate([part.astype(jnp.float32) for part in parts])


def merged(values: jax.Array) -> jax.Array:
    """The first two axes as one."""
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def log_softmax(logits: jax.Array, offered: jax.Array, axis: int = 0) -> jax.Array:
    return jax.nn.log_softmax(jnp.where(offered, logits, IMPOSSIBLE), axis=axis)


def along_time(step: Any, state: Any, inputs: Any) -> tuple[Any, Any]:
    """`lax.scan` over the time axis, which is second from last."""
    state, outputs = lax.scan(step, state, jax.tree.map(lambda array: jnp.moveaxis(array, -2, 0), inputs))
    return state, jax.tree.map(lambda array: jnp.moveaxis(array, 0, -2), outputs)
