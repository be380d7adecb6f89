"""Kinds of people: groups whose effects lie well apart, and what sets each apart in words."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from penchant.analysis.terms import REPEAT, USUAL, Term
from penchant.errors import InputError

MOST_KINDS, DIMENSIONS, SAMPLE, STARTS, ROUNDS = 8, 6, 1_500, 6, 10
FEWEST, LEAST_SHARE = 4, 0.02
APART = 4.0
"""Kinds' centres are this many of their own standard deviations apart. The halves of one bell are 2.7."""


def memberships(means: np.ndarray, variances: np.ndarray, count: int | None = None) -> np.ndarray:
    """(person, kind): probabilities, the largest kind first. Unless told how many, as many as stand apart."""
    rng = np.random.default_rng(0)
    sample = rng.permutation(len(means))[:SAMPLE]
    centred = means - means[sample].mean(axis=0)
    axes = np.linalg.svd(centred[sample], full_matrices=False)[2][:DIMENSIONS].T
    points, doubt = centred @ axes, (axes.T * variances.mean(axis=0)) @ axes + 1e-12 * np.eye(axes.shape[1])
    most = min(MOST_KINDS, len(np.unique(points[sample].round(2), axis=0)))
    if count is not None and not 1 <= count <= most:
        raise InputError(f"--kinds is {count}. For these people it must be from 1 to {most}.")
    for tried in range(most, 1, -1) if count is None else [count] * (count > 1):
        groups = _split(points[sample], tried, rng)
        large = min(map(len, groups)) >= max(FEWEST, LEAST_SHARE * len(sample))
        if count or (large and _apart(groups, doubt)):
            return _placed(points, groups, doubt)
    return np.ones((len(means), 1))


def description(own: np.ndarray, others: np.ndarray, terms: Sequence[Term], actions: Sequence[object] | None) -> str:
    """From the mean coefficients, as (action, term), of a kind and of everyone else."""
    gaps, phrases = own - others, dict[int, str]()
    # What a kind cares for says more than what it ignores.
    marks = np.abs(gaps) * np.where(np.abs(own) < np.abs(others), 0.5, 1)
    for action, place in zip(*np.unravel_index(np.argsort(-marks, axis=None), gaps.shape), strict=True):
        if len(phrases) == 3 or marks[action, place] < 0.4 * marks.max():
            break
        mine, theirs, term = own[action, place], others[action, place], terms[place]
        phrase = _of_option(mine, theirs, term) if actions is None else _of_action(mine - theirs, term, actions[action])
        phrases.setdefault(place, phrase)
    text = "; ".join(phrases.values())
    return text[:1].upper() + text[1:]


def _of_option(own: float, others: float, term: Term) -> str:
    if term.name == REPEAT:
        return f"repeats their last pick {'more' if own > others else 'less'} often"
    if term.name == USUAL:
        return f"takes {'more' if own > others else 'fewer'} options"
    if abs(own) < abs(others) * (1 if own * others > 0 else 0.5):
        return f"cares less about {term.name}"
    degree = " more strongly" if own * others > 0 and abs(others) > 0.3 * abs(own) else ""
    if term.label is not None:
        return f"{'favours' if own > 0 else 'avoids'} {term.name}{degree}"
    return f"prefers {'high' if own * term.unit > 0 else 'low'} {term.name}{degree}"


def _of_action(gap: float, term: Term, action: object) -> str:
    if term.name in (REPEAT, USUAL):
        return f"{'repeats' if term.name == REPEAT else 'leans to'} {action!r} {'more' if gap > 0 else 'less'}"
    if term.label is not None:
        return f"leans to {action!r} {'more' if gap > 0 else 'less'} when {term.name}"
    return f"leans to {action!r} more when {term.name} is {'high' if gap > 0 else 'low'}"


def _split(points: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """k-means, from several starts at once. Importing a library's would add a tenth or more to a small report."""

    def distances(centres: np.ndarray) -> np.ndarray:
        return np.maximum(
            (points**2).sum(axis=1) - 2 * centres @ points.T + (centres**2).sum(axis=2, keepdims=True), 1e-12
        )

    centres = points[rng.integers(len(points), size=(STARTS, 1))]
    for _ in range(count - 1):
        far = (np.log(distances(centres).min(axis=1)) + rng.gumbel(size=(STARTS, len(points)))).argmax(axis=1)
        centres = np.concatenate([centres, points[far, None]], axis=1)
    for _ in range(ROUNDS):
        members = distances(centres).argmin(axis=1)[:, None] == np.arange(count)[:, None]
        centres = members @ points / np.maximum(members.sum(axis=2, keepdims=True), 1)
    labels = min(distances(centres), key=lambda own: own.min(axis=0).sum()).argmin(axis=0)
    return [points[labels == label] for label in np.unique(labels)]


def _apart(groups: list[np.ndarray], doubt: np.ndarray) -> bool:
    """Few people can fall into groups by chance, so their groups must lie further apart."""
    for one, other in combinations(groups, 2):
        gap = one.mean(axis=0) - other.mean(axis=0)
        variance = (np.var(one @ gap, ddof=1) + np.var(other @ gap, ddof=1)) / 2 + gap @ doubt @ gap / 4
        if gap @ gap < APART * (1 + 2 / min(len(one), len(other))) * np.sqrt(variance):
            return False
    return True


def _placed(points: np.ndarray, groups: list[np.ndarray], doubt: np.ndarray) -> np.ndarray:
    groups = sorted(groups, key=len, reverse=True)
    within = np.vstack([own - own.mean(axis=0) for own in groups])
    precision = np.linalg.inv(within.T @ within / len(within) + doubt)
    gaps = np.stack([points - own.mean(axis=0) for own in groups], axis=1)
    logits = np.log([len(own) for own in groups]) - ((gaps @ precision) * gaps).sum(axis=2) / 2
    return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
