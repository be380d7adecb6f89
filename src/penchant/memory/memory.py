"""The event memory as users meet it: dicts, frames and networks in, distributions out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from numbers import Integral
from threading import RLock
from typing import Any

import numpy as np

from penchant import storage
from penchant.errors import InputError, check_seed, suggestion
from penchant.memory import matching, pictures
from penchant.memory.episode import Edges, Episode, Parents, parents_of
from penchant.memory.events import Events, Run, is_single, runs_of
from penchant.memory.fit import VALUE
from penchant.memory.hierarchy import Hierarchy
from penchant.memory.network import Distribution, Network
from penchant.memory.recall import Recaller
from penchant.memory.vocabulary import USUAL_BINS, Vocabulary


class Memory:
    """Episodes, and a hierarchy of schemas that summarise them. A pointer to either is a whole number.

    `edges` are given to dicts and frames. `bins` is how many a continuous variable gets, or a dict of that by name.
    `penalty` weighs an element's complexity against its likelihood when an episode is sorted down the hierarchy.
    """

    def __init__(self, edges: Edges = (), *, bins: int | Mapping[str, int] = USUAL_BINS, penalty: float = 1.0) -> None:
        counts = bins.values() if isinstance(bins, Mapping) else [bins]
        if not all(isinstance(count, int) and count > 0 for count in counts) or not 0 <= penalty < np.inf:
            raise InputError("bins must be whole numbers above 0, and penalty a number of 0 or more.")
        self._edges, self._penalty = [tuple(edge) for edge in edges if parents_of([edge])], float(penalty)
        self._parents: Parents = parents_of(self._edges)  # type: ignore[arg-type]
        self._tree, self._vocabulary = Hierarchy(), Vocabulary(bins if isinstance(bins, int) else dict(bins))
        self._twins: dict[str, int] = {}
        """The leaf of each episode with typed variables, by its signature."""
        self._contested: Counter[str] = Counter()
        """How often two episodes were found to differ in this variable alone."""
        self._recaller: Recaller | None = None
        self._lock = RLock()

    def __len__(self) -> int:
        return self._tree.count(self._tree.root)

    def __repr__(self) -> str:
        return self.describe()

    def _repr_svg_(self) -> str:
        return self.draw()

    @property
    def root(self) -> int:
        if not len(self):
            raise InputError("The memory is empty. Insert an event first.")
        return self._tree.root

    def insert(self, events: Events) -> Any:
        """Store one event, or a frame or list of them. Return the pointer to each one's episode.

        If any event is unusable, none is stored.
        """
        with self._lock:
            runs = [self._checked(run) for run in runs_of(events, self._parents)]
            self._recaller = None
            leaves = [self._insert_typed(run) if isinstance(run, Episode) else self._insert(run) for run in runs]
        return _one_or_all(events, [leaf for some in leaves for leaf in some])

    def retrieve(self, cues: Events) -> Any:
        """The pointer to the element that best matches each cue, which may be partial."""
        with self._lock:
            found = [self._tree.best_matches(facts).tolist() for _, facts, _ in self._cues(cues)]
        return _one_or_all(cues, [element for some in found for element in some])

    def recall(self, cues: Events, variables: str | Sequence[str] | None = None) -> Any:
        """For each cue, the distribution of each variable that it does not give, or of those named.

        Values come likeliest first, and `None` is the chance that the variable is absent.
        """
        answers: list[dict[str, Distribution]] = []
        with self._lock:
            for run, facts, names in self._cues(cues):
                wanted = (
                    None if variables is None else [self._known(names.get(name, name)) for name in _list(variables)]
                )
                recalled, own = self._recalling().recall(run, facts, wanted), {v: k for k, v in names.items()}
                answers += [_in_own_names(answer, own) for answer in recalled] if own else recalled
        return _one_or_all(cues, answers)

    def sample(self, count: int, cue: Mapping[str, Any] | None = None, *, seed: int = 0) -> list[dict[str, Any]]:
        """Events that agree with the cue, drawn from the top of each retrieved network down."""
        check_seed(seed)
        if not isinstance(count, Integral) or count < 0 or not is_single(cue or {}):
            raise InputError("sample takes how many events to draw, then one cue.")
        with self._lock:
            ((run, facts, _),) = self._cues(cue or {})
            return self._recalling().sample(run, facts, int(count), np.random.default_rng(seed))

    def network(self, pointer: int) -> Network:
        with self._lock:
            return self._recalling().network(self._element(pointer))

    def children(self, pointer: int) -> list[int]:
        with self._lock:
            return self._tree.children(self._element(pointer))

    def parent(self, pointer: int) -> int | None:
        with self._lock:
            return self._tree.parent(self._element(pointer)) or None

    def count(self, pointer: int) -> int:
        """How many events an element summarises."""
        with self._lock:
            return self._tree.count(self._element(pointer))

    def episodes(self, pointer: int | None = None) -> dict[int, dict[str, Any]]:
        """The values of each distinct episode, or of those beneath an element, by pointer."""
        with self._lock:
            leaves = self._tree.leaves(self._tree.root if pointer is None else self._element(pointer))
            rows = groupby(self._tree.contents(leaves).tolist(), lambda row: row[0])
            meanings = ([self._vocabulary.meanings[key] for _, key, _ in own] for _, own in rows)
            values = ({name: value for kind, name, value in own if kind == VALUE} for own in meanings)
            return dict(zip(leaves.tolist(), values, strict=True))

    def label(self, name: str, value: Any) -> Any:
        """A value as the memory knows it: its bin, if the variable is continuous."""
        return self._vocabulary.label(name, value)

    def describe(self, levels: int = 2, children: int = 8) -> str:
        """The top of the hierarchy as text, with each element's likeliest values."""
        return pictures.as_text(self._lines(levels, children))

    def draw(self, path: storage.PathLike | None = None, levels: int = 2, children: int = 8) -> str:
        """The same as SVG, which is also written to `path`."""
        picture = pictures.as_svg(self._lines(levels, children))
        if path is not None:
            storage.save(path, picture.encode())
        return picture

    def save(self, path: storage.PathLike) -> None:
        storage.save(path, storage.pack("memory", *self.content()))

    @classmethod
    def load(cls, path: storage.PathLike) -> "Memory":
        with storage.opening(path, "memory") as content:
            return cls.from_content(*content)

    def content(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        with self._lock:
            settings = {"edges": self._edges, "penalty": self._penalty, "twins": self._twins}
            settings |= {"contested": self._contested, "vocabulary": self._vocabulary.settings()}
            return settings, self._tree.arrays()

    @classmethod
    def from_content(cls, settings: Mapping[str, Any], arrays: dict[str, np.ndarray]) -> "Memory":
        memory = cls(settings["edges"], penalty=settings["penalty"])
        memory._tree, memory._vocabulary = (
            Hierarchy.from_arrays(arrays),
            Vocabulary.from_settings(settings["vocabulary"]),
        )
        memory._twins, memory._contested = dict(settings["twins"]), Counter(settings["contested"])
        if arrays["keys"].max(initial=0) >= len(memory._vocabulary.meanings):
            raise ValueError("it counts values that it does not name")
        return memory

    def __deepcopy__(self, memo: dict[int, Any]) -> "Memory":
        return self.from_content(*self.content())

    def _checked(self, run: Run | Episode) -> np.ndarray | Episode:
        """A run's facts. Those of a typed episode must wait for its match."""
        if isinstance(run, Episode):
            if all([self.label(name, value) is None for name, value in run.values.items()]):  # noqa: C419
                raise InputError("An event has no values. Give it at least one.")
            return run
        facts = self._vocabulary.facts(run.columns, run.parents, learning=True)
        if not (filled := facts[:, :, VALUE].any(axis=1)).all():
            raise InputError(f"An event has no values (number {filled.argmin() + 1} of its run). Give it at least one.")
        return facts

    def _insert(self, facts: np.ndarray) -> list[int]:
        leaves, differences = self._tree.insert(facts, self._penalty).T.tolist()
        self._contested.update(self._vocabulary.meanings[key][1] for key in differences if key)
        return leaves

    def _insert_typed(self, episode: Episode) -> list[int]:
        stored = matching.renamed(episode, self._matched(episode))
        self._vocabulary.types |= stored.types
        run = Run.of(stored)
        leaves = self._insert(self._vocabulary.facts(run.columns, run.parents, learning=True))
        self._twins[matching.signature(episode)] = leaves[0]
        return leaves

    def _matched(self, episode: Episode) -> dict[str, str]:
        """Against its twin if it has one. Otherwise against the root, and then against what that match retrieves."""
        if twin := self._twins.get(matching.signature(episode)):
            return matching.matched(episode, self._vocabulary, self._tree, self._element(twin))
        names = matching.matched(episode, self._vocabulary, self._tree, self._tree.root)
        if not len(self):
            return names
        run = Run.of(matching.renamed(episode, names))
        (nearest,) = self._tree.best_matches(self._vocabulary.facts(run.columns, run.parents, learning=False))
        return matching.matched(episode, self._vocabulary, self._tree, int(nearest))

    def _cues(self, cues: Events) -> Iterator[tuple[Run, np.ndarray, dict[str, str]]]:
        """Each run of cues under the memory's names, its facts, and how its variables were renamed."""
        self._element(self.root)
        for run in runs_of(cues, self._parents):
            names = self._matched(run) if isinstance(run, Episode) else {}
            run = Run.of(matching.renamed(run, names)) if isinstance(run, Episode) else run
            for name in run.columns.keys() - names.values():
                self._known(name)
            yield run, self._vocabulary.facts(run.certain(), run.parents, learning=False), names

    def _known(self, name: str) -> str:
        if name not in self._vocabulary.values:
            raise InputError(f"The memory has no variable {name!r}.{suggestion(str(name), self._vocabulary.values)}")
        return name

    def _element(self, pointer: int) -> int:
        if not isinstance(pointer, Integral) or not 0 < pointer <= self._tree.newest:
            raise InputError(f"{pointer!r:.60} is not a pointer into this memory.")
        return self._tree.standing(int(pointer))

    def _recalling(self) -> Recaller:
        self._recaller = self._recaller or Recaller(self._tree, self._vocabulary, self._contested)
        return self._recaller

    def _lines(self, levels: int, children: int) -> list[pictures.Line]:
        with self._lock:
            if not len(self):
                return [pictures.Line(0, "an empty memory")]
            return list(pictures.lines(self._tree, self._vocabulary, self.root, levels, children))


def _one_or_all(events: Events, results: list[Any]) -> Any:
    return results[0] if is_single(events) else results


def _list(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _in_own_names(answer: dict[str, Distribution], own: dict[str, str]) -> dict[str, Distribution]:
    return {own.get(name, name): distribution for name, distribution in answer.items()}
