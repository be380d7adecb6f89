"""The terms in which people are described: their features, one column each, in a size that suits a regression."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from penchant.learning.chunks import SITUATION, Decisions
from penchant.log.encoding import Encoder, Number, Text
from penchant.log.log import runs

MOST_LABELS, MOST_NAMED, RAREST = 12, 24, 5
REACH = 6.0
"""Beyond this many typical sizes a value counts only by its logarithm, so that no outlier sets a slope."""
LEAST_LABEL_SIZE = 0.35
"""A rare label is not expected to have a larger effect than a common one."""
USUAL, REPEAT = "(usual)", "(repeat)"


class Term(NamedTuple):
    name: str
    column: int
    """Its place among the encoded columns, or -1 for a constant."""
    label: float | None = None
    """The code that it marks, or NaN to mark a gap. With none, it is the number itself."""
    unit: float = 1.0
    """How many of the user's units make one of the regression's."""
    is_feature: bool = True
    size: float = 1.0
    """How many encoded units do."""


@dataclass(frozen=True)
class Terms:
    terms: tuple[Term, ...]
    unidentified: tuple[str, ...]
    """Features that never vary here, or that the earlier ones fix."""

    @classmethod
    def of(cls, encoder: Encoder, decisions: Decisions) -> "Terms":
        shape, index = decisions.shape, decisions.index()
        encoded, terms = _encoded(decisions, index), list[Term]()
        columns = (
            encoder.situation.columns if shape.steps else (encoder.identity, *encoder.directed, *encoder.option.columns)
        )
        for place, column in enumerate(columns):
            if column is not encoder.identity:
                terms += _terms_of(column, place, encoded[:, place], MOST_LABELS)
        if not shape.steps and shape.named <= MOST_NAMED:
            named = _terms_of(replace(encoder.identity, name="option"), 0, encoded[:, 0], MOST_NAMED)
            terms += [term._replace(is_feature=False) for term in named]
        if shape.steps or shape.kind != "one":
            terms.insert(0, Term(USUAL, -1, is_feature=False))
        plain = cls(tuple(terms), ())._plain(decisions, index)
        sizes = [
            _typical(own) if term.label is None else max(own.std(), LEAST_LABEL_SIZE)
            for term, own in zip(terms, plain.T, strict=True)
        ]
        sized = [term._replace(size=size, unit=term.unit * size) for term, size in zip(terms, sizes, strict=True)]
        kept = _independent(plain / sizes)
        return cls(
            tuple(term for term, keep in zip(sized, kept, strict=True) if keep),
            tuple(term.name for term, keep in zip(sized, kept, strict=True) if not keep and term.is_feature),
        )

    def matrix(self, decisions: Decisions, index: np.ndarray) -> np.ndarray:
        """A row for each option or, in a steps log, for each decision."""
        x = self._plain(decisions, index) / [term.size for term in self.terms]
        far = np.nonzero((np.abs(x) > REACH) & np.array([term.label is None for term in self.terms], bool))
        x[far] = np.sign(x[far]) * REACH * (1 + np.log(np.abs(x[far]) / REACH))
        return x

    def _plain(self, decisions: Decisions, index: np.ndarray) -> np.ndarray:
        encoded = _encoded(decisions, index)
        x = np.ones((len(encoded), len(self.terms)))
        for place, (_, column, label, *_) in enumerate(self.terms):
            if column >= 0:
                own = encoded[:, column]
                x[:, place] = own if label is None else np.isnan(own) if np.isnan(label) else own == label
        if decisions.shape.steps or decisions.shape.kind != "one":
            return np.nan_to_num(x)
        size, known = decisions.size[index], ~np.isnan(x)
        totals, counts = (
            np.add.reduceat(own, np.cumsum(size) - size, dtype=float) for own in (np.nan_to_num(x), known)
        )
        return np.nan_to_num(x - np.repeat(totals / np.maximum(counts, 1), size, axis=0))


def _encoded(decisions: Decisions, index: np.ndarray) -> np.ndarray:
    if decisions.shape.steps:
        return decisions.heads[index, SITUATION:]
    return decisions.options.take(runs(decisions.first[index], decisions.size[index]), axis=0)


def _terms_of(column: Number | Text, place: int, values: np.ndarray, most: int) -> Iterator[Term]:
    """Each common label is measured against the commonest."""
    if isinstance(column, Number):
        yield Term(column.name, place, unit=column.scale)
        if np.isnan(values).sum() >= RAREST:
            yield Term(f"{column.name} is blank", place, np.nan, is_feature=False)
        return
    codes = values[(values >= column.first) & (values < column.first + len(column.labels))].astype(int) - column.first
    counts = np.bincount(codes, minlength=len(column.labels))
    for code in sorted(np.argsort(-counts, kind="stable")[1:most]):
        if counts[code] >= RAREST:
            label = column.labels[code]
            yield Term(f"{column.name}={label}" if label else f"{column.name} is blank", place, column.first + code)


def _typical(values: np.ndarray) -> float:
    """The root mean square, less any outliers' excess."""
    sizes = np.abs(values[np.abs(values) > 1e-6])
    bound = 3 * np.quantile(sizes, 0.68) if len(sizes) else 0
    typical = np.sqrt(np.mean(np.minimum(np.abs(values), bound) ** 2))
    return float(max(typical, bound / REACH)) or 1.0


def _independent(x: np.ndarray) -> np.ndarray:
    """Which columns the earlier ones do not fix."""
    gram, kept = x.T @ x, np.zeros(x.shape[1], bool)
    floor = 1e-7 * np.diag(gram) + 1e-9 * len(x)
    for place in range(len(kept)):
        if gram[place, place] > floor[place]:
            kept[place], rest = True, gram[place, place + 1 :]
            gram[place + 1 :, place + 1 :] -= np.outer(rest, rest / gram[place, place])
    return kept
