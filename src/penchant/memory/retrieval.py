"""Sorting cues down the tree, which changes nothing."""

from typing import NamedTuple

import numpy as np

from penchant.kernels import kernel, wide
from penchant.memory.counts import CHILD, COUNT, LOW, PARENT, SIBLING, count_of, slots_of
from penchant.memory.fit import INDEX, NOTHING, NOVELTY, SMOOTHING, VALUE, score_children, scratch_for
from penchant.memory.insertion import DEEPEST, GAIN, listed_keys, twin_of

LEAST_SHARE = 0.02
"""A branch with less of a cue's posterior than this is not entered."""
ROOM = 64 * DEEPEST


class Found(NamedTuple):
    """Cue `i` found `elements[starts[i]:starts[i + 1]]`, each with a weight."""

    starts: np.ndarray
    elements: np.ndarray
    weights: np.ndarray


@kernel
def best_matches(pool: np.ndarray, elements: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """For each cue, its own leaf if it has one. Otherwise go down while a child is likelier to have made it."""
    scratch, matches = scratch_for(cues.shape[1]), np.empty(len(cues), np.int64)
    keys = np.empty(3 * cues.shape[1], np.int64)
    for number in range(len(cues)):
        element = twin_of(pool, elements, keys[: listed_keys(cues[number], keys)[1]])[0]
        if element == NOTHING:
            element = wide(elements[INDEX, CHILD])
        while elements[element, CHILD] != NOTHING:
            found = score_children(pool, elements, element, cues[number], scratch)
            best = scratch.fits[:found].argmax()
            if scratch.fits[best] <= 1e-9:
                break
            element = scratch.children[best]
        matches[number] = element
    return matches


@kernel
def likely_sources(
    pool: np.ndarray, elements: np.ndarray, figures: np.ndarray, cues: np.ndarray
) -> tuple[Found, np.ndarray]:
    """The posterior over which element made each cue, and the cue's log-likelihood less that under the root."""
    scratch, starts, fits = scratch_for(cues.shape[1]), np.zeros(len(cues) + 1, np.int64), np.empty(len(cues))
    sources, weights, end = np.empty(ROOM, np.int64), np.empty(ROOM), 0
    shares, above, own = np.empty(ROOM), np.empty(ROOM, np.int64), np.empty(len(scratch.fits))
    for number in range(len(cues)):
        if end + ROOM > len(sources):
            sources, weights = np.concatenate((sources, sources)), np.concatenate((weights, weights))
        first, sources[end], weights[end], shares[0] = end, elements[INDEX, CHILD], 0.0, 1.0
        place, end = end, end + 1
        while place < end:
            element = sources[place]
            trust = 1 / (1 + np.exp(-figures[element, GAIN]))
            if elements[element, CHILD] != NOTHING and trust > LEAST_SHARE**2:
                found = score_children(pool, elements, element, cues[number], scratch)
                each, peak = trust / (elements[element, COUNT] + NOVELTY), max(scratch.fits[:found].max(), 0)
                total = kept = (1 - trust + each * NOVELTY) * np.exp(-peak)
                for k in range(found):
                    own[k] = each * elements[scratch.children[k], COUNT] * np.exp(scratch.fits[k] - peak)
                    total += own[k]
                for k in range(found):
                    if shares[place - first] * own[k] >= LEAST_SHARE * total:
                        sources[end], weights[end] = scratch.children[k], weights[place] + peak + np.log(own[k])
                        shares[end - first], above[end - first] = shares[place - first] * own[k] / total, place
                        end += 1
                    else:
                        kept += own[k]
                weights[place] += peak + np.log(kept)
            place += 1
        peak = weights[first:end].max()
        total = 0.0
        for place in range(first, end):
            weights[place] = np.exp(weights[place] - peak)
            total += weights[place]
        # Each element's probabilities lean towards its parent's, as they did when it was scored.
        for place in range(first, end):
            weights[place] /= total
            if place > first:
                lent = weights[place] * SMOOTHING / (elements[sources[place], COUNT] + SMOOTHING)
                weights[place] -= lent
                weights[above[place - first]] += lent
        starts[number + 1], fits[number] = end, peak + np.log(total)
    return Found(starts, sources[:end], weights[:end]), fits


@kernel
def widen(pool: np.ndarray, elements: np.ndarray, found: Found, cues: np.ndarray) -> None:
    """Evidence is impossible in an element that never had its value, so the nearest ancestor that did stands in."""
    for number in range(len(cues)):
        for place in range(found.starts[number], found.starts[number + 1]):
            for value in cues[number, :, VALUE]:
                element = found.elements[place]
                while value and elements[element, PARENT] != INDEX and not count_of(pool, elements, element, value):
                    element = wide(elements[element, PARENT])
                found.elements[place] = element


@kernel
def exact_matches(pool: np.ndarray, elements: np.ndarray, cues: np.ndarray, effort: int) -> Found:
    """The elements all of whose episodes agree with a cue, weighted by their counts. None if finding them takes more
    than `effort` visits, since the cue is then weak enough for schemas to answer."""
    starts, matches, waiting = np.zeros(len(cues) + 1, np.int64), [0][:0], np.empty(ROOM, np.int64)
    for number in range(len(cues)):
        waiting[0], pending, visits = elements[INDEX, CHILD], 1, 0
        while pending and visits < effort:
            pending, visits = pending - 1, visits + 1
            element = waiting[pending]
            fewest = wide(elements[element, COUNT])
            for value in cues[number, :, VALUE]:
                if value and fewest:
                    fewest = min(fewest, count_of(pool, elements, element, value))
            child = elements[element, CHILD] if fewest else NOTHING
            if fewest == elements[element, COUNT]:
                matches.append(element)
                continue
            while child != NOTHING:
                waiting[pending], pending, child = child, pending + 1, elements[child, SIBLING]
        if pending:
            del matches[starts[number] :]
        starts[number + 1] = len(matches)
    found = np.array(matches, np.int64)
    return Found(starts, found, elements[:, COUNT][found].astype(np.float64))


@kernel
def frequencies(pool: np.ndarray, elements: np.ndarray, found: Found, keys: np.ndarray) -> np.ndarray:
    """(cue, key): the key's share of each element's episodes, summed by the elements' weights."""
    totals = np.zeros((len(found.starts) - 1, len(keys)))
    for number in range(len(totals)):
        for place in range(found.starts[number], found.starts[number + 1]):
            element = found.elements[place]
            weight = found.weights[place] / elements[element, COUNT]
            for column in range(len(keys)):
                totals[number, column] += weight * count_of(pool, elements, element, keys[column])
    return totals


@kernel
def leaves_under(elements: np.ndarray, element: int) -> np.ndarray:
    leaves, waiting = [0][:0], [element]
    while waiting:
        element = waiting.pop()
        child = wide(elements[element, CHILD])
        if child == NOTHING:
            leaves.append(element)
        while child != NOTHING:
            waiting.append(child)
            child = wide(elements[child, SIBLING])
    return np.sort(np.array(leaves, np.int64))


@kernel
def contents(pool: np.ndarray, elements: np.ndarray, some: np.ndarray) -> np.ndarray:
    """A row of position in `some`, key and count for everything that these elements count."""
    rows = [(0, 0, 0)][:0]
    for place in range(len(some)):
        for slot in np.sort(slots_of(pool, elements, some[place])):
            if slot:
                rows.append((place, slot >> 32, slot & LOW))
    return np.array(rows, np.int64).reshape(-1, 3)
