"""The tree of episodes and schemas, over integer keys. It knows nothing of what the keys mean."""

import numpy as np

from penchant.kernels import kernel, wide
from penchant.memory import counts, insertion, retrieval
from penchant.memory.counts import CHILD, COUNT, DISTINCT, PARENT, SIBLING
from penchant.memory.fit import CONTEXT, INDEX, MOST_CHILDREN, NOTHING, RULE, SMOOTHING, VALUE
from penchant.memory.insertion import DEEPEST, GAIN, SIZE, SPARE_ELEMENTS
from penchant.memory.retrieval import Found


class Hierarchy:
    """An element is a positive number. A leaf keeps its number for ever."""

    def __init__(self, room: int = 0) -> None:
        self.elements = np.zeros((room + 2 * SPARE_ELEMENTS, counts.COLUMNS), np.int32)
        self.figures = np.zeros((len(self.elements), 2))
        self.pool = counts.with_room(counts.new_pool(), self.elements, INDEX, 1)

    @property
    def root(self) -> int:
        return int(self.elements[INDEX, CHILD])

    @property
    def newest(self) -> int:
        return int(self.elements[INDEX, COUNT])

    def count(self, element: int) -> int:
        return int(self.elements[element, COUNT]) if element else 0

    def distinct(self, element: int) -> int:
        return int(self.elements[element, DISTINCT])

    def parent(self, element: int) -> int:
        return int(self.elements[element, PARENT])

    def children(self, element: int) -> list[int]:
        return insertion.children_of(self.elements, element).tolist()[::-1]

    def standing(self, element: int) -> int:
        """A schema that was dissolved to keep the tree shallow is succeeded by its parent."""
        while not self.count(element):
            element = self.parent(element)
        return element

    def leaves(self, element: int) -> np.ndarray:
        return retrieval.leaves_under(self.elements, element) if element else np.empty(0, np.int64)

    def contents(self, some: np.ndarray) -> np.ndarray:
        return retrieval.contents(self.pool, self.elements, some) if len(some) else np.empty((0, 3), int)

    def insert(self, episodes: np.ndarray, penalty: float) -> np.ndarray:
        """See `insertion.insert` for the result."""
        out, done = np.empty((len(episodes), 2), np.int64), 0
        while True:
            self.pool, more = insertion.insert(
                self.pool, self.elements, self.figures, episodes[done:], penalty, out[done:]
            )
            if (done := done + more) == len(episodes):
                return out
            spare = ((0, len(self.elements) // 4 + SPARE_ELEMENTS), (0, 0))
            self.elements, self.figures = np.pad(self.elements, spare), np.pad(self.figures, spare)

    def best_matches(self, cues: np.ndarray) -> np.ndarray:
        return retrieval.best_matches(self.pool, self.elements, cues)

    def likely_sources(self, cues: np.ndarray) -> tuple[Found, np.ndarray]:
        return retrieval.likely_sources(self.pool, self.elements, self.figures, cues)

    def widen(self, found: Found, cues: np.ndarray) -> None:
        retrieval.widen(self.pool, self.elements, found, cues)

    def log_likelihoods(self, episodes: np.ndarray) -> np.ndarray:
        """Under the root's own tables, and then as the schemas beneath it correct them."""
        if not self.root:
            return np.zeros(len(episodes))
        keys, places = np.unique(episodes, return_inverse=True)
        counted = self.count(self.root) * self.shares(self.root, keys)[places]
        usual = (counted[..., VALUE] + 0.5) / (self.count(self.root) + 1)
        given = (counted[..., RULE] + SMOOTHING * usual) / (counted[..., CONTEXT] + SMOOTHING)
        chances = np.where(episodes[..., CONTEXT] > 0, given, usual)
        return np.log(chances).sum(axis=1, where=episodes[..., VALUE] > 0) + self.likely_sources(episodes)[1]

    def exact_matches(self, cues: np.ndarray, effort: int) -> Found:
        return retrieval.exact_matches(self.pool, self.elements, cues, effort)

    def frequencies(self, found: Found, keys: np.ndarray) -> np.ndarray:
        return retrieval.frequencies(self.pool, self.elements, found, keys)

    def shares(self, element: int, keys: np.ndarray) -> np.ndarray:
        """Each key's share of one element's episodes."""
        return self.frequencies(Found(np.arange(2), np.array([element]), np.ones(1)), keys.astype(np.int64))[0]

    def arrays(self) -> dict[str, np.ndarray]:
        """The shape of the tree and its leaves, from which every schema's counts follow."""
        made, leaves = slice(1, self.newest + 1), self.leaves(self.root)
        place, key, _ = self.contents(leaves).T
        return {
            "parents": self.elements[made, PARENT],
            "dissolved": np.flatnonzero(self.elements[made, COUNT] == 0) + 1,
            "gains": self.figures[made, GAIN],
            "leaves": np.column_stack(
                [
                    leaves,
                    self.elements[leaves, COUNT],
                    self.figures[leaves, SIZE] / self.elements[leaves, COUNT],
                    np.bincount(place, minlength=len(leaves)),
                ]
            ).astype(np.int32),
            "keys": key.astype(np.int32),
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Hierarchy":
        """Compiled code checks no index, so whatever could mislead it raises ValueError here."""
        parents, keys = np.append(NOTHING, arrays["parents"]).astype(np.int64), arrays["keys"].astype(np.int64)
        leaves, standing = arrays["leaves"].astype(np.int64).reshape(-1, 4), np.arange(len(parents)) > 0
        standing[arrays["dissolved"]] = False
        ancestors = parents
        for _ in range(len(parents).bit_length()):
            ancestors = ancestors[ancestors]
        children = np.bincount(parents[standing], minlength=len(parents))
        if (
            parents.min() < 0
            or ancestors.any()
            or children[INDEX] > 1
            or children.max() > MOST_CHILDREN
            or children[1:][~standing[1:]].any()
            or not np.array_equal(leaves[:, 0], np.flatnonzero(standing & (children == 0)))
            or (leaves[:, 1:] < 1).any()
            or leaves[:, 1].sum() >= 2**31
            or leaves[:, 3].sum() != len(keys)
            or not ((keys > 0) & (keys < 2**31)).all()
            or (not len(leaves) and len(parents) > 1)
        ):
            raise ValueError("its hierarchy is not a tree")
        tree = cls(len(parents))
        tree.elements[: len(parents), PARENT], tree.elements[INDEX, COUNT] = parents, len(parents) - 1
        tree.figures[1 : len(parents), GAIN] = arrays["gains"]
        tree.pool = _refilled(tree.pool, tree.elements, tree.figures, np.flatnonzero(standing), leaves, keys)
        return tree


@kernel
def _refilled(
    pool: np.ndarray,
    elements: np.ndarray,
    figures: np.ndarray,
    standing: np.ndarray,
    leaves: np.ndarray,
    keys: np.ndarray,
) -> np.ndarray:
    for element in standing:
        parent = elements[element, PARENT]
        elements[element, SIBLING], elements[parent, CHILD] = elements[parent, CHILD], element
    path, start = np.empty(DEEPEST, np.int64), 0
    for leaf, count, size, own in leaves:
        depth, element, its_keys = 0, leaf, keys[start : start + own]
        while element != INDEX:
            if depth == DEEPEST // 4 * 3:
                raise ValueError("its hierarchy is too deep")
            path[depth], depth, element = element, depth + 1, wide(elements[element, PARENT])
        mark = insertion.twin_of(pool, elements, its_keys)[1]
        if counts.count_of(pool, elements, INDEX, mark):
            raise ValueError("it holds an episode twice")
        pool = insertion.with_episode(pool, elements, figures, path[:depth], its_keys, size, count, True)
        pool = counts.with_room(pool, elements, INDEX, 1)
        counts.add(pool, elements, INDEX, mark, leaf)
        start += own
    return pool
