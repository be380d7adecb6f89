"""Structure matching: which stored variable each of an episode's variables stands for.

A variable with no type is matched by its name. One with a type may take any stored variable of that type whose edges
to those already matched agree with its own. Of such matchings, a beam search finds the likeliest under an element.
"""

import hashlib
from itertools import count

import numpy as np

from penchant.memory.episode import Episode, parents_of
from penchant.memory.hierarchy import Hierarchy
from penchant.memory.vocabulary import Vocabulary

BEAM = 64
UNSEEN, UNMATCHED, SAME_NAME = 1e-3, -1000.0, 1e-6


def matched(episode: Episode, vocabulary: Vocabulary, tree: Hierarchy, element: int) -> dict[str, str]:
    """Each variable's name in the memory. One with no partner gets a name that is free."""
    parents = parents_of(episode.edges)
    by_name = {name: name for name in episode.values if name not in episode.types}
    beam: list[tuple[float, dict[str, str]]] = [(0.0, by_name)]
    for name in (name for name in {**parents, **episode.values} if name in episode.types):
        partners = [stored for stored, kind in vocabulary.types.items() if kind == episode.types[name]]
        keys = [
            vocabulary.values.get(each, {}).get(vocabulary.label(each, episode.values[name]), 0) for each in partners
        ]
        fits = np.log(tree.shares(element, np.array(keys)) + UNSEEN) if element else np.zeros(len(keys))
        grown = []
        for score, names in beam:
            taken = {*names.values(), *vocabulary.values, *vocabulary.types}
            free = next(new for new in (name if n == 1 else f"{name} {n}" for n in count(1)) if new not in taken)
            grown.append((score + UNMATCHED, names | {name: free}))
            grown += [
                (score + fit + SAME_NAME * (stored == name), names | {name: stored})
                for stored, fit in zip(partners, fits, strict=True)
                if stored not in names.values() and _edges_agree(name, stored, names, episode, vocabulary)
            ]
        beam = sorted(grown, key=lambda entry: -entry[0])[:BEAM]
    return beam[0][1]


def renamed(episode: Episode, names: dict[str, str]) -> Episode:
    return Episode(
        {names[name]: value for name, value in episode.values.items()},
        [(names[parent], names[child]) for parent, child in episode.edges],
        {names[name]: kind for name, kind in episode.types.items()},
    )


def signature(episode: Episode) -> str:
    """The same for episodes that differ only in the names and order of their typed variables."""
    parents, marks = parents_of(episode.edges), dict[str, str]()
    for name in {**parents, **episode.values}:
        above = sorted(marks[parent] for parent in parents.get(name, ()))
        own = (episode.types.get(name, [name]), str(episode.values[name]), above)
        marks[name] = hashlib.blake2b(repr(own).encode(), digest_size=8).hexdigest()
    return hashlib.blake2b("".join(sorted(marks.values())).encode(), digest_size=8).hexdigest()


def _edges_agree(name: str, stored: str, names: dict[str, str], episode: Episode, vocabulary: Vocabulary) -> bool:
    """A variable that is new to the memory has no edges to disagree with."""
    return all(
        ((other, name) in episode.edges) == (partner in vocabulary.parents.get(stored, ()))
        and ((name, other) in episode.edges) == (stored in vocabulary.parents.get(partner, ()))
        for other, partner in names.items()
        if partner in vocabulary.values
    )
