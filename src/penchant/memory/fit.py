"""How well each child of an element accounts for an episode or a cue.

An episode is a row of facts, one for each variable. A fact is three keys: the variable's value, the rule that it has
that value given its parents' values, and those parents' values alone. With no parents the rule is the value, and the
context is 0. A row whose value is 0 is no fact.
"""

from typing import NamedTuple

import numpy as np

from penchant.kernels import kernel
from penchant.memory.counts import CHILD, COUNT, SIBLING, count_of

VALUE, RULE, CONTEXT = range(3)
INDEX, NOTHING = 0, 0
"""Element 0 is no part of the tree. Its child is the root, and its table finds a leaf by its episode's hash."""
MOST_CHILDREN = 32
SMOOTHING = 6.0
"""A child's probabilities lean towards its parent's by this many episodes."""
NOVELTY = 1.0
"""The weight, in episodes, of the chance that an episode belongs with none of an element's children."""


class Scratch(NamedTuple):
    """Room to score in. `keys` and `chances` are of the facts that tell the children apart."""

    keys: np.ndarray
    chances: np.ndarray
    children: np.ndarray
    fits: np.ndarray


@kernel
def scratch_for(facts: int) -> Scratch:
    room = 2 * MOST_CHILDREN
    return Scratch(np.empty((facts, 2), np.int64), np.empty(facts), np.empty(room, np.int64), np.empty(room))


@kernel
def score_children(pool: np.ndarray, elements: np.ndarray, element: int, facts: np.ndarray, scratch: Scratch) -> int:
    """Fill in the children, and each one's log-likelihood less the element's own. Return how many there are."""
    keys, chances, children, fits = scratch
    telling = 0
    for fact in range(len(facts)):
        key, context = facts[fact, RULE], facts[fact, CONTEXT]
        seen = count_of(pool, elements, element, key) if key else 0
        if context and not seen:
            key, context = facts[fact, VALUE], 0
            seen = count_of(pool, elements, element, key)
        total = count_of(pool, elements, element, context) if context else elements[element, COUNT]
        if 0 < seen < total:
            keys[telling, 0], keys[telling, 1], chances[telling] = key, context, seen / total
            telling += 1
    found, child = 0, elements[element, CHILD]
    while child != NOTHING:
        fit, above, below = 0.0, 1.0, 1.0
        for fact in range(telling):
            total = count_of(pool, elements, child, keys[fact, 1]) if keys[fact, 1] else elements[child, COUNT]
            above *= count_of(pool, elements, child, keys[fact, 0]) + SMOOTHING * chances[fact]
            below *= (total + SMOOTHING) * chances[fact]
            if fact % 16 == 15:  # Products are faster than logarithms, until they overflow.
                fit, above, below = fit + np.log(above / below), 1.0, 1.0
        children[found], fits[found] = child, fit + np.log(above / below)
        found, child = found + 1, elements[child, SIBLING]
    return found
