"""What a prediction is for each kind of answer, and its losses."""

import jax
import jax.numpy as jnp

from penchant.learning.chunks import Chunk
from penchant.learning.layers import IMPOSSIBLE, leading, log_softmax


def predicted(logits: jax.Array, chunk: Chunk) -> jax.Array:
    """If one option is picked, each one's log-probability. If several may be, each one's log-odds."""
    return log_softmax(logits, chunk.offered) if chunk.answers is None else logits


def mixed(log_shares: jax.Array, predictions: jax.Array, chunk: Chunk) -> jax.Array:
    """The prediction of a mixture, along the first axis."""
    if chunk.answers is None:
        return jax.nn.logsumexp(log_shares + predictions, axis=0)
    yes, no = (jax.nn.logsumexp(log_shares + jax.nn.log_sigmoid(each), axis=0) for each in (predictions, -predictions))
    return yes - no


def chances(prediction: jax.Array, chunk: Chunk) -> jax.Array:
    """The bounds keep what is possible from being called impossible by float32's rounding."""
    if chunk.answers is None:
        return jnp.exp(jnp.maximum(prediction, -30))
    return jax.nn.sigmoid(jnp.clip(prediction, -30, 15))


def log_loss(prediction: jax.Array, chunk: Chunk) -> jax.Array:
    if chunk.answers is None:
        return -jnp.where(chunk.picked, prediction, 0).sum(axis=0)
    return jnp.where(chunk.offered, jax.nn.softplus(prediction) - chunk.picked * prediction, 0).sum(axis=0)


def divergence(prediction: jax.Array, chunk: Chunk, alpha: float, smoothing: float) -> jax.Array:
    """The Rényi loss of each decision."""
    if chunk.answers is None:
        return renyi(prediction, chunk.picked, chunk.offered, alpha, smoothing)
    margins = jnp.where(chunk.picked, prediction, -prediction)
    return jnp.where(chunk.offered & chunk.answered, two_sided(margins, alpha, smoothing), 0).sum(axis=0)


def two_sided(margins: jax.Array, alpha: float, smoothing: float) -> jax.Array:
    """The Rényi loss of answering yes or no, where `margins` are the log-odds of the right answer."""
    if not smoothing:
        return alpha / (1 - alpha) * jax.nn.softplus(-margins)
    right, both = (leading(jnp.array([True, other]), margins.ndim + 1) for other in (False, True))
    return renyi(jax.nn.log_sigmoid(jnp.stack([margins, -margins])), right, both, alpha, smoothing)


def renyi(log_chances: jax.Array, picked: jax.Array, offered: jax.Array, alpha: float, smoothing: float) -> jax.Array:
    """The divergence of a prediction from its target, along the first axis.

    The target gives the pick `1 - smoothing` and spreads the rest over all that is offered. With no
    smoothing this is cross-entropy times `alpha / (1 - alpha)`, and infinite from `alpha = 1` upwards.
    """
    target = (1 - smoothing) * picked + smoothing * offered / jnp.maximum(offered.sum(axis=0), 1)
    possible = target > 0
    log_ratio = jnp.where(possible, log_chances - jnp.log(jnp.where(possible, target, 1)), 0)
    if alpha == 1:
        return (jnp.exp(log_chances) * log_ratio).sum(axis=0)
    terms = jnp.where(possible, log_chances + (alpha - 1) * log_ratio, IMPOSSIBLE)
    return jnp.where(picked.any(axis=0), jax.nn.logsumexp(terms, axis=0) / (alpha - 1), 0)
