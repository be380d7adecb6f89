"""From cues to what they bring back: retrieval, then inference within what was retrieved.

Schemas give a cue's general answer. Episodes that agree with all of it are then counted on top, as far as a variable
is settled by the others. So a noisy variable is recalled from schemas, and an exact one from its episode.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from penchant.log.cells import is_gap
from penchant.memory.events import Run
from penchant.memory.hierarchy import Hierarchy
from penchant.memory.network import Distribution, Network
from penchant.memory.retrieval import Found
from penchant.memory.schemas import network_of
from penchant.memory.vocabulary import Vocabulary

LEAST_DOUBT, MOST_DOUBT = 0.1, 4.0
"""Schemas weigh as much as so many matching episodes: few if a variable is never contested, more if it often is."""
EFFORT, SMALL_MEMORY = 4000, 1000
MOST_CELLS, NEGLIGIBLE = 1 << 21, 1e-9


class Recaller:
    """It keeps the networks that it has built, so it must not outlive an insertion."""

    def __init__(self, tree: Hierarchy, vocabulary: Vocabulary, contested: Counter[str]) -> None:
        self.tree, self.vocabulary, self.contested = tree, vocabulary, contested
        self.network = lru_cache(4096)(lambda element: network_of(tree, vocabulary, element))

    def recall(self, cues: Run, facts: np.ndarray, wanted: list[str] | None) -> list[dict[str, Distribution]]:
        given = {name: own for name, own in cues.certain().items() if name in self.vocabulary.values}
        gaps = {name: [is_gap(value) for value in own] for name, own in given.items() if wanted is None}
        names = wanted or [
            name for name, keys in self.vocabulary.values.items() if keys and any(gaps.get(name, [True]))
        ]
        answers: list[dict[str, Distribution]] = [{} for _ in range(cues.length)]
        step = max(1, MOST_CELLS // (1 + sum(len(self.vocabulary.values[name]) for name in names)))
        for start in range(0, cues.length if names else 0, step):
            for name, chances in self._chances(cues, start, facts[start : start + step], names):
                labels, order = [*self.vocabulary.values[name], None], np.argsort(-chances, axis=1, kind="stable")
                ranked = zip(order.tolist(), np.take_along_axis(chances, order, 1).tolist(), strict=True)
                for number, (places, own) in enumerate(ranked, start):
                    if name not in gaps or gaps[name][number]:
                        answers[number][name] = {
                            labels[i]: p for i, p in zip(places, own, strict=True) if p > NEGLIGIBLE
                        }
        return answers

    def sample(self, cue: Run, facts: np.ndarray, count: int, rng: np.random.Generator) -> list[dict[str, Any]]:
        evidence = self._evidence(cue, 0)
        hidden = [name for name in self.vocabulary.values if name not in evidence]
        general, exact = self._sources(cue, facts, hidden)
        weights = np.append(general.weights * min(map(self._doubt, hidden), default=1), exact.weights)
        sources = rng.choice(np.append(general.elements, exact.elements), count, p=weights / weights.sum())
        if not evidence:
            sources[:] = self.tree.root
        samples = []
        for element, times in Counter(sources.tolist()).items():
            network = self.network(element)
            samples += network.sample(times, _within(network, evidence), seed=int(rng.integers(2**31)))
        certain = {name: value for name, value in evidence.items() if not isinstance(value, Mapping)}
        return [
            {name: value for name, value in (samples[place] | certain).items() if value is not None}
            for place in rng.permutation(count)
        ]

    def _chances(self, cues: Run, start: int, facts: np.ndarray, names: list[str]) -> Iterator[tuple[str, np.ndarray]]:
        """For each variable, (cue, value) with absence last."""
        keys = [list(self.vocabulary.values[name].values()) for name in names]
        every = np.array([key for own in keys for key in own], np.int64)
        general, exact = self._sources(cues, facts, names)
        if self.vocabulary.parents or _is_uncertain(cues):
            shares = self._inferred(cues, start, general, every)
        else:
            # With no edges there are no messages to pass: a belief is the variable's own table.
            shares = self.tree.frequencies(general, every)
        counts = self.tree.frequencies(exact, every)
        matches = np.diff(np.append(0, np.cumsum(exact.weights))[exact.starts])[:, None]
        for name, (low, high) in zip(names, pairwise(np.cumsum([0, *map(len, keys)])), strict=True):
            doubt = self._doubt(name)
            chances = (counts[:, low:high] + doubt * shares[:, low:high]) / (matches + doubt)
            yield name, np.column_stack([chances, 1 - chances.sum(axis=1)])

    def _sources(self, cues: Run, facts: np.ndarray, hidden: list[str]) -> tuple[Found, Found]:
        """The schemas that may have made each cue, and the episodes that agree with it."""
        settled = any(self._doubt(name) < MOST_DOUBT / 2 for name in hidden)
        worthwhile = (settled or self.tree.distinct(self.tree.root) <= SMALL_MEMORY) and not _is_uncertain(cues)
        general = self.tree.likely_sources(facts)[0]
        if self.vocabulary.parents:
            self.tree.widen(general, facts)
        return general, self.tree.exact_matches(facts, EFFORT * worthwhile)

    def _inferred(self, cues: Run, start: int, found: Found, keys: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(found.starts) - 1, len(keys) + 1))
        column = {self.vocabulary.meanings[key][1:]: place for place, key in enumerate(keys.tolist())}

        @lru_cache(None)
        def columns_of(network: Network) -> list[int]:
            return [column.get((name, value), -1) for name, values in network.variables.items() for value in values]

        for number, (low, high) in enumerate(pairwise(found.starts)):
            evidence = self._evidence(cues, start + number)
            elements, places = np.unique(found.elements[low:high], return_inverse=True)
            for element, weight in zip(elements.tolist(), np.bincount(places, found.weights[low:high]), strict=True):
                network = self.network(element)
                shares[number, columns_of(network)] += weight * network.beliefs(_within(network, evidence))
        return shares[:, :-1]

    def _evidence(self, cues: Run, number: int) -> dict[str, Any]:
        given = {name: own[number] for name, own in cues.columns.items() if not is_gap(own[number])}
        return {
            name: own if isinstance(own, Mapping) else self.vocabulary.label(name, own) for name, own in given.items()
        }

    def _doubt(self, name: str) -> float:
        contests = self.contested[name]
        return LEAST_DOUBT + MOST_DOUBT * contests / (contests + 2)


def _is_uncertain(cues: Run) -> bool:
    return any(isinstance(own[0], Mapping) for own in cues.columns.values())


def _within(network: Network, evidence: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in evidence.items() if name in network}
