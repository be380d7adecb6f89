"""A hypothesis that lets unreliable actions teach each other: that they are one step, aimed different ways.

Each action has a heading of its own. They share the chances of going that way, sideways, backwards or nowhere.
"""

from itertools import permutations, product

import numpy as np

MOST_AXES, RESOLUTION, STRAY = 3, 12, 1e-3
SPARSITY = 0.25
"""The prior odds of each further way in which a step can go astray."""


def shared_chances(steps: np.ndarray, fits: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """Each action's posterior chance of each step, and the log-evidence for the hypothesis.

    `steps` are the unit steps along each axis, and no step. `fits[action]` marks those that explain each of its moves.
    """
    moving = steps.any(axis=1)
    alignment = steps[moving] @ steps.T
    ways = np.stack([alignment > 0, (alignment == 0) & moving, alignment < 0, (alignment == 0) & ~moving])
    ways = ways / np.maximum(ways.sum(axis=2, keepdims=True), 1)
    shares = np.array([parts for parts in product(range(RESOLUTION + 1), repeat=4) if sum(parts) == RESOLUTION])
    shares = shares[(shares[:, 0] > shares[:, 2]) & (shares[:, 1] <= RESOLUTION * ways[1].any())]
    support = (shares > 0) @ (1 << np.arange(4))
    prior = SPARSITY ** (shares > 0).sum(axis=1) / np.bincount(support)[support]
    chances = np.einsum("gw,whs->ghs", shares, ways) + STRAY
    chances /= chances.sum(axis=2, keepdims=True)

    likelihoods = np.stack([np.log(chances @ own.T).sum(axis=2) for own in fits], axis=1)
    aims = np.array(list(permutations(range(moving.sum()), len(fits))))
    joint = likelihoods[:, np.arange(len(fits)), aims].sum(axis=2) + np.log(prior / prior.sum() / len(aims))[:, None]
    evidence = np.logaddexp.reduce(joint.ravel())
    return np.einsum("gp,gpas->as", np.exp(joint - evidence), chances[:, aims]), float(evidence)
