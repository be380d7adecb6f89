"""Sorting episodes down the tree, merging each into every schema that it passes."""

import numpy as np

from penchant.kernels import kernel, wide
from penchant.memory.counts import (
    CHILD,
    COUNT,
    DISTINCT,
    PARENT,
    SIBLING,
    USED,
    add,
    count_of,
    release,
    with_merged,
    with_room,
)
from penchant.memory.fit import (
    CONTEXT,
    INDEX,
    MOST_CHILDREN,
    NOTHING,
    NOVELTY,
    RULE,
    VALUE,
    Scratch,
    score_children,
    scratch_for,
)

GAIN, SIZE = range(2)
"""Each element's running figures: how much better its children have foretold episodes than it has, in nats, and how
many variables its episodes have had in all."""
MOST_GAIN, DEEPEST = 30.0, 128
HEAVIEST_SHARE, FEWEST_TO_BALANCE = 0.75, 8
"""No child holds more than this share of an element's leaves, once they are this many. So depth is logarithmic."""
SPARE_ELEMENTS = 2 + DEEPEST


@kernel
def insert(
    pool: np.ndarray, elements: np.ndarray, figures: np.ndarray, episodes: np.ndarray, penalty: float, out: np.ndarray
) -> tuple[np.ndarray, int]:
    """Insert until the episodes or the spare elements run out. Return the pool and how many went in.

    `out` gets each episode's leaf and, if that lies beside a leaf that differs in one value alone, that value.
    """
    scratch, keys = scratch_for(episodes.shape[1]), np.empty(3 * episodes.shape[1], np.int64)
    path, mixtures = np.empty(DEEPEST, np.int64), np.empty((DEEPEST, 2))
    for number in range(len(episodes)):
        if elements[INDEX, COUNT] + SPARE_ELEMENTS >= len(elements):
            return pool, number
        facts = episodes[number]
        size, own = listed_keys(facts, keys)
        leaf, mark = twin_of(pool, elements, keys[:own])
        depth, end = _descend(pool, elements, figures, facts, size, leaf, penalty, scratch, path, mixtures)
        _credit(figures, path[:depth], mixtures)
        out[number, 1] = 0
        fresh = leaf == NOTHING
        if fresh:
            if end != NOTHING:
                pool, path[depth] = _with_schema_over(pool, elements, figures, end)
                depth += 1
            leaf = _new_element(elements, path[depth - 1] if depth else INDEX)
            out[number, 1] = _lone_difference(pool, elements, leaf, facts, own)
            pool = with_room(pool, elements, INDEX, 1)
            add(pool, elements, INDEX, mark, leaf)
        path[depth] = leaf
        pool = with_episode(pool, elements, figures, path[: depth + 1], keys[:own], size, 1, fresh)
        for level in range(depth - 1, 0, -1):
            leaves = elements[path[level - 1], DISTINCT]
            if leaves >= FEWEST_TO_BALANCE and elements[path[level], DISTINCT] > HEAVIEST_SHARE * leaves:
                pool = _with_dissolved(pool, elements, figures, path[level])
        out[number, 0] = leaf
    return pool, len(episodes)


@kernel
def listed_keys(facts: np.ndarray, keys: np.ndarray) -> tuple[int, int]:
    """Write out everything that an episode is counted under. Return how many variables and keys it has."""
    size = own = 0
    for fact in range(len(facts)):
        if facts[fact, VALUE]:
            keys[own] = facts[fact, VALUE]
            size, own = size + 1, own + 1
            if facts[fact, CONTEXT]:
                keys[own], keys[own + 1] = facts[fact, RULE], facts[fact, CONTEXT]
                own += 2
    return size, own


@kernel
def twin_of(pool: np.ndarray, elements: np.ndarray, keys: np.ndarray) -> tuple[int, int]:
    """The leaf that holds just these keys, if there is one, and its key in the index."""
    total = np.uint64(0)
    for key in keys:
        mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
        total += (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    mark = wide(total >> np.uint64(34)) + 1
    while True:
        leaf = count_of(pool, elements, INDEX, mark)
        shared = 0
        if leaf != NOTHING:
            for key in keys:
                shared += count_of(pool, elements, leaf, key) > 0
        if leaf == NOTHING or shared == len(keys) == elements[leaf, USED]:
            return leaf, mark
        mark += 1


@kernel
def with_episode(
    pool: np.ndarray,
    elements: np.ndarray,
    figures: np.ndarray,
    path: np.ndarray,
    keys: np.ndarray,
    size: int,
    times: int,
    fresh: bool,
) -> np.ndarray:
    for element in path:
        if fresh:
            pool = with_room(pool, elements, element, len(keys))
            elements[element, DISTINCT] += 1
        for key in keys:
            add(pool, elements, element, key, times)
        elements[element, COUNT] += times
        figures[element, SIZE] += size * times
    return pool


@kernel
def _descend(
    pool: np.ndarray,
    elements: np.ndarray,
    figures: np.ndarray,
    facts: np.ndarray,
    size: int,
    twin: int,
    penalty: float,
    scratch: Scratch,
    path: np.ndarray,
    mixtures: np.ndarray,
) -> tuple[int, int]:
    """Fill `path` with the schemas passed. Return their number, and the leaf reached, if one was.

    `mixtures` gets, for each, the episode's relative log-likelihood through the child taken, and otherwise.
    """
    depth, element = 0, wide(elements[INDEX, CHILD])
    while element != NOTHING and elements[element, CHILD] != NOTHING:
        found = score_children(pool, elements, element, facts, scratch)
        best, taken = -penalty * _excess(elements, figures, element, size), -1
        if found >= MOST_CHILDREN:
            best = -np.inf
        towards = twin
        while towards != NOTHING and elements[towards, PARENT] != element:
            towards = elements[towards, PARENT]
        for place in range(found):
            child = scratch.children[place]
            merit = scratch.fits[place] - penalty * _excess(elements, figures, child, size)
            merit -= 1e-9 * elements[child, DISTINCT]  # A tie goes to the lighter.
            if child == towards or (twin == NOTHING and merit > best):
                best, taken = merit, place
        total, peak = elements[element, COUNT] + NOVELTY, max(scratch.fits[:found].max(), 0)
        others = NOVELTY * np.exp(-peak)
        mixtures[depth, 0] = -np.inf
        for place in range(found):
            if place == taken:
                mixtures[depth, 0] = scratch.fits[place] + np.log(elements[scratch.children[place], COUNT] / total)
            else:
                others += elements[scratch.children[place], COUNT] * np.exp(scratch.fits[place] - peak)
        path[depth], mixtures[depth, 1] = element, peak + np.log(others / total)
        depth, element = depth + 1, scratch.children[taken] if taken >= 0 else NOTHING
    return depth, element


@kernel
def _excess(elements: np.ndarray, figures: np.ndarray, element: int, size: int) -> float:
    """The BIC's charge for the variables that an element has beyond an episode's."""
    count = elements[element, COUNT]
    spare = figures[element, SIZE] - count * size
    return spare / count * np.log(1 + count) / 2 if spare > 0 else 0.0


@kernel
def _credit(figures: np.ndarray, path: np.ndarray, mixtures: np.ndarray) -> None:
    """Context-tree weighting: each schema foretells by itself or by its children, as each has earned."""
    below = 0.0
    for level in range(len(path) - 1, -1, -1):
        through_children = np.logaddexp(mixtures[level, 0] + below, mixtures[level, 1])
        gain = figures[path[level], GAIN]
        below = np.logaddexp(0, gain + through_children) - np.logaddexp(0, gain)
        figures[path[level], GAIN] = min(max(gain + through_children, -MOST_GAIN), MOST_GAIN)


@kernel
def _lone_difference(pool: np.ndarray, elements: np.ndarray, leaf: int, facts: np.ndarray, keys: int) -> int:
    other = elements[leaf, SIBLING]
    while other != NOTHING:
        if elements[other, CHILD] == NOTHING and elements[other, USED] == keys:
            differences = last = 0
            for value in facts[:, VALUE]:
                if value and differences < 2 and not count_of(pool, elements, other, value):
                    differences, last = differences + 1, value
            if differences == 1:
                return last
        other = elements[other, SIBLING]
    return 0


@kernel
def _new_element(elements: np.ndarray, parent: int) -> int:
    elements[INDEX, COUNT] += 1
    element = wide(elements[INDEX, COUNT])
    attach(elements, element, parent)
    return element


@kernel
def attach(elements: np.ndarray, element: int, parent: int) -> None:
    """Children lie from the newest to the oldest, so that a tree's shape alone decides their order."""
    before, column = parent, CHILD
    while elements[before, column] > element:
        before, column = elements[before, column], SIBLING
    elements[element, PARENT], elements[element, SIBLING] = parent, elements[before, column]
    elements[before, column] = element


@kernel
def _move(elements: np.ndarray, element: int, parent: int) -> None:
    _detach(elements, element)
    attach(elements, element, parent)


@kernel
def _detach(elements: np.ndarray, element: int) -> None:
    before, column = elements[element, PARENT], CHILD
    while elements[before, column] != element:
        before, column = elements[before, column], SIBLING
    elements[before, column] = elements[element, SIBLING]


@kernel
def _with_adopted(pool: np.ndarray, elements: np.ndarray, figures: np.ndarray, schema: int, child: int) -> np.ndarray:
    _move(elements, child, schema)
    figures[schema, SIZE] += figures[child, SIZE]
    return with_merged(pool, elements, schema, child)


@kernel
def _with_schema_over(
    pool: np.ndarray, elements: np.ndarray, figures: np.ndarray, child: int
) -> tuple[np.ndarray, int]:
    schema = _new_element(elements, wide(elements[child, PARENT]))
    return _with_adopted(pool, elements, figures, schema, child), schema


@kernel
def _with_dissolved(pool: np.ndarray, elements: np.ndarray, figures: np.ndarray, schema: int) -> np.ndarray:
    """Its children go to its parent. If that makes too many, the lightest are put under one new schema."""
    parent = wide(elements[schema, PARENT])
    _detach(elements, schema)
    release(pool, elements, schema)
    elements[schema, COUNT] = 0
    while elements[schema, CHILD] != NOTHING:
        _move(elements, wide(elements[schema, CHILD]), parent)
    children = children_of(elements, parent)
    while len(children) > MOST_CHILDREN:
        lightest = children[np.argsort(elements[:, DISTINCT][children], kind="mergesort")[: len(children) // 2]]
        group = _new_element(elements, parent)
        for child in lightest:
            pool = _with_adopted(pool, elements, figures, group, child)
        children = children_of(elements, parent)
    return pool


@kernel
def children_of(elements: np.ndarray, element: int) -> np.ndarray:
    children, found, child = np.empty(2 * MOST_CHILDREN, np.int64), 0, elements[element, CHILD]
    while child != NOTHING:
        children[found] = child
        found, child = found + 1, elements[child, SIBLING]
    return children[:found]
