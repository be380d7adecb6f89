"""An element of the hierarchy as a Bayesian network."""

from graphlib import CycleError, TopologicalSorter

import numpy as np

from penchant.memory.fit import CONTEXT, VALUE
from penchant.memory.hierarchy import Hierarchy
from penchant.memory.network import Network, Variable
from penchant.memory.vocabulary import Vocabulary


def network_of(tree: Hierarchy, vocabulary: Vocabulary, element: int) -> Network:
    """Its episodes' values and parent sets united, and their counts added. A variable that one lacks is None there.

    Where episodes' edges would together make a circle, the later edge is left out.
    """
    meanings = {key: vocabulary.meanings[key] for key in tree.contents(np.array([element]))[:, 1].tolist()}
    keys: dict[str, list[int]] = {}
    parents: dict[str, dict[str, None]] = {}
    for key, (kind, name, content) in meanings.items():
        if kind == VALUE:
            keys.setdefault(name, []).append(key)
        for parent in content if kind == CONTEXT else ():
            _add_edge(parents, vocabulary.meanings[parent][1], name)

    leaf, key, count = tree.contents(leaves := tree.leaves(element)).T
    weights, places, variables = np.zeros(len(leaves), int), {}, []
    weights[leaf] = count
    order = np.argsort(key, kind="stable")
    leaf, key = leaf[order], key[order]
    for name in TopologicalSorter({name: parents.get(name, {}) for name in keys}).static_order():
        low, high = np.searchsorted(key, keys[name]), np.searchsorted(key, keys[name], side="right")
        sizes = high - low
        own = places[name] = np.full(len(leaves), len(sizes))
        entries = np.repeat(high - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        own[leaf[entries]] = np.repeat(np.arange(len(sizes)), sizes)
        values = [meanings[each][2] for each in keys[name]] + [None] * int(sizes.sum() < len(leaves))
        given = tuple(parents.get(name, ()))
        rows, row = np.unique(np.column_stack([places[each] for each in (*given, name)]), axis=0, return_inverse=True)
        variables.append(Variable(name, values, given, rows, np.bincount(row, weights)))
    return Network(variables)


def _add_edge(parents: dict[str, dict[str, None]], parent: str, child: str) -> None:
    if parent not in parents.setdefault(child, {}):
        parents[child][parent] = None
        try:
            TopologicalSorter(parents).prepare()
        except CycleError:
            del parents[child][parent]
