"""Kinds of people: groups whose effects lie well apart, and what sets each apart in words."""

import warnings
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from penchant.analysis.terms import REPEAT, USUAL, Term
from penchant.errors import InputError

MOST_KINDS, DIMENSIONS, SAMPLE, STARTS = 8, 6, 1_500, 5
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
    # scikit-learn takes a second to import, which would be a third of a small report.
    from scipy.cluster.vq import kmeans2

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        tries = [kmeans2(points, count, 10, minit="++", seed=rng) for _ in range(STARTS)]
    _, labels = min(tries, key=lambda found: ((points - found[0][found[1]]) ** 2).sum())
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
