"""Each person's own offsets to each action's log-odds, for when actions are taken independently of each other.

A few tastes cannot say all that sets someone apart over dozens of actions. So each action gets small Kalman filters of
its own, which learn from what the rest of the model got wrong. Each filter is a part of the offset: a constant, the
slope on a cue that the network works out, or the slope on one of the last step's actions.
"""

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import NEW_PERSON, Chunk
from penchant.learning.layers import along_time, dense, stacked
from penchant.learning.packing import Shapes
from penchant.learning.weights import Arrays, Prior, Weights

PLAIN, CUED = (3.0, 5.5, 9.0), (8.0,) * 9
"""For each part: the log of the number of decisions over which it is, to begin with, forgotten."""
SLOWNESS = np.array([*PLAIN, *CUED], np.float32)[:, None, None]
CUES = Prior(0.3, start=0.05, noisy=False)
MOST_SEQUELS, SEQUEL_SCALE, SEQUEL_KEEP = 48, 0.25, np.float32(0.9999)


def state_shapes(actions: int) -> Shapes:
    return {"offsets": (2, len(SLOWNESS), actions), "sequels": (2, actions * (actions <= MOST_SEQUELS), actions)}


def corrected(
    weights: Weights,
    state: Arrays,
    logits: jax.Array,
    chunk: Chunk,
    context: jax.Array,
    hidden: jax.Array,
    lately: jax.Array,
) -> tuple[Arrays, jax.Array]:
    """`lately` is how much more than usual each action was taken in the last step."""
    cues = dense(weights, "offsets.own", hidden, len(CUED), CUES)
    cues += dense(weights, "offsets.shared", context, len(CUED), CUES)[:, None]
    scales = weights.learned(
        "offsets.scales", (len(SLOWNESS), len(logits), 1, 1), Prior(1.0, -1.2, pace=3.0, noisy=False)
    )
    scales = jnp.exp(scales) * stacked(jnp.ones((len(PLAIN), *logits.shape)), jnp.tanh(cues))
    slowness = SLOWNESS + weights.learned("offsets.slowness", SLOWNESS.shape, Prior(1.0, pace=3.0, noisy=False))
    offsets, logits = _filtered(state["offsets"], logits, scales, jax.nn.sigmoid(slowness), chunk)

    # There are too many of these to take gradients through, and nothing in them is learned.
    fixed, scales = jax.lax.stop_gradient(logits), SEQUEL_SCALE * lately[: state["sequels"].shape[1], None]
    sequels, final = _filtered(state["sequels"], fixed, scales, SEQUEL_KEEP, chunk)
    return {"offsets": offsets, "sequels": sequels}, logits + (final - fixed)


def _filtered(
    parts: jax.Array, logits: jax.Array, scales: jax.Array, keep: jax.Array | np.float32, chunk: Chunk
) -> tuple[jax.Array, jax.Array]:
    """`parts` holds the mean of each, in its prior's units, and how much of its variance is gone."""

    def step(parts: jax.Array, decision: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        logits, scales, picked, counts, new_person = decision
        mean, shrinkage = parts = parts * (1 - new_person)
        logits += (scales * mean).sum(axis=0)
        chance, gain = jax.nn.sigmoid(logits), scales * (1 - shrinkage)
        curvature = chance * (1 - chance)
        damping = 1 / (1 + curvature * (scales * gain).sum(axis=0))
        mean, shrinkage = mean + gain * (damping * (picked - chance)), shrinkage + gain**2 * (damping * curvature)
        return jnp.where(counts, jnp.stack([keep * mean, keep**2 * shrinkage]), parts), logits

    decisions = (logits, scales, chunk.picked, chunk.offered & chunk.answered, chunk.heads[NEW_PERSON])
    return along_time(jax.checkpoint(step, prevent_cse=False), parts, decisions)
