"""The Rényi divergence, which the paper's methods descend."""

import jax
import jax.numpy as jnp

from penchant.learning.layers import IMPOSSIBLE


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
