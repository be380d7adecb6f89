"""A discrete Bayesian network, for inference and sampling."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from penchant.errors import InputError, check_seed, suggestion
from penchant.memory import propagation
from penchant.memory.episode import Edges, Episode, parents_of

Distribution = dict[Any, float]
Evidence = Mapping[str, Any]
"""For each variable a value or, if it is uncertain, a dict of each value's likelihood."""

DOUBT = 1e-12
"""The chance that a piece of evidence is wrong. So impossible evidence has an answer: the fewest pieces give way."""
TRIES = 32


class Variable(NamedTuple):
    """`rows` has the places of the parents' values and then of its own, and `weights` each row's count or chance."""

    name: str
    values: Sequence[Any]
    parents: tuple[str, ...]
    rows: np.ndarray
    weights: np.ndarray


class Network:
    """Get one from `Memory.network`, or from tables: `Network.from_tables`."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        """Parents come before their children."""
        self._variables = {variable.name: variable for variable in variables}

    @classmethod
    def from_tables(cls, tables: Mapping[str, Mapping[Any, Any]], edges: Edges = ()) -> "Network":
        """A table is a dict of each value's probability or, if there are parents, a dict of those by the parents'
        values: a tuple, in the order of `edges`, if there are several."""
        parents = dict.fromkeys(tables, ()) | parents_of(edges := list(edges))
        made: dict[str, Variable] = {}
        for name in {**parents_of(edges), **parents}:
            try:
                made[name] = _variable(name, tables[name], [made[parent] for parent in parents[name]])
            except (KeyError, ValueError, TypeError, AttributeError) as error:
                raise InputError(
                    f"The table of {name!r} is missing, or does not fit its parents {parents[name]} ({error!r})."
                ) from error
        return cls(list(made.values()))

    def __repr__(self) -> str:
        return f"Network({len(self._variables)} variables, {len(self.edges)} edges)"

    def __contains__(self, name: str) -> bool:
        return name in self._variables

    @property
    def variables(self) -> dict[str, list[Any]]:
        """Each variable's values. `None` stands for its absence."""
        return {name: list(variable.values) for name, variable in self._variables.items()}

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(parent, name) for name, variable in self._variables.items() for parent in variable.parents]

    def counts(self, name: str) -> dict[tuple[Any, ...], float]:
        """What lies behind a variable's table, by its parents' values and then its own."""
        variable = self._named(name)
        domains = [*(self._variables[parent].values for parent in variable.parents), variable.values]
        rows = (tuple(values[place] for values, place in zip(domains, row, strict=True)) for row in variable.rows)
        return dict(zip(rows, variable.weights.tolist(), strict=True))

    def infer(
        self, evidence: Evidence | None = None, *, tolerance: float = 1e-6, most_sweeps: int = 100
    ) -> dict[str, Distribution]:
        """Each variable's posterior, by loopy belief propagation. That is exact if the network has no loop."""
        beliefs = iter(self.beliefs(evidence or {}, tolerance, most_sweeps).tolist())
        return {name: dict(zip(variable.values, beliefs, strict=False)) for name, variable in self._variables.items()}

    def sample(self, count: int, evidence: Evidence | None = None, *, seed: int = 0) -> list[dict[str, Any]]:
        check_seed(seed)
        tries, seed = TRIES if evidence else 1, int(np.random.default_rng(seed).integers(2**31))
        places = propagation.sample(self._tables, self._likelihoods(evidence or {}), count, tries, seed)
        return [
            {
                variable.name: variable.values[place]
                for variable, place in zip(self._variables.values(), row, strict=True)
            }
            for row in places.tolist()
        ]

    def beliefs(self, evidence: Evidence, tolerance: float = 1e-6, most_sweeps: int = 100) -> np.ndarray:
        """The posterior of every value, variable after variable."""
        return propagation.propagate(self._tables, self._likelihoods(evidence), float(tolerance), most_sweeps)[0]

    def as_episode(self) -> Episode:
        values = {name: values for name, values in self.variables.items() if values != [None]}
        for name in (name for name, own in values.items() if len(own) > 1):
            raise InputError(f"An episode is certain of every value, but {name!r} has several. Insert samples of it.")
        return Episode({name: own[0] for name, own in values.items()}, self.edges)

    def _named(self, name: str) -> Variable:
        if name not in self._variables:
            raise InputError(f"The network has no variable {name!r}.{suggestion(str(name), self._variables)}")
        return self._variables[name]

    def _likelihoods(self, evidence: Evidence) -> np.ndarray:
        likelihoods = np.ones(len(self._tables.usual))
        for name, given in evidence.items():
            start, places = self._places[self._named(name).name]
            likelihoods[start : start + len(places)] = DOUBT
            weights = given if isinstance(given, Mapping) else {given: 1.0}
            most = max(weights.values(), default=0)
            for value, weight in weights.items():
                if value in places and weight > 0:
                    likelihoods[start + places[value]] = max(weight / most, DOUBT)
        return likelihoods

    @cached_property
    def _places(self) -> dict[str, tuple[int, dict[Any, int]]]:
        return {
            name: (start, {value: place for place, value in enumerate(variable.values)})
            for (name, variable), start in zip(self._variables.items(), self._tables.values_at.tolist(), strict=False)
        }

    @cached_property
    def _tables(self) -> propagation.Tables:
        variables, number = list(self._variables.values()), {name: i for i, name in enumerate(self._variables)}
        sizes = np.array([len(variable.values) for variable in variables])
        families = [[*map(number.__getitem__, variable.parents), i] for i, variable in enumerate(variables)]
        links_at, linked = _starts(map(len, families)), np.concatenate(families)
        messages_at, usual, chances, cells, sparse = _starts(sizes[linked]), [], [], [], []
        for variable, (first, last) in zip(variables, pairwise(links_at), strict=True):
            order = np.lexsort(variable.rows.T[::-1])
            rows, weights = variable.rows[order], variable.weights[order]
            contexts = np.append(0, np.cumsum(np.diff(rows[:, :-1], axis=0).any(axis=1)))
            usual.append(np.bincount(rows[:, -1], weights, len(variable.values)) / weights.sum())
            chances.append(weights / np.bincount(contexts, weights)[contexts])
            cells.append((rows + messages_at[first:last]).ravel())
            sparse.append(contexts[-1] + 1 < math.prod(sizes[linked[first : last - 1]].tolist()))
        return propagation.Tables(
            *(_starts(sizes), np.concatenate(usual), links_at, linked, messages_at),
            *(_starts(map(len, chances)), np.concatenate(chances), _starts(map(len, cells)), np.concatenate(cells)),
            np.array(sparse),
        )


def _starts(lengths: Any) -> np.ndarray:
    return np.cumsum([0, *lengths])


def _variable(name: str, table: Mapping[Any, Any], parents: list[Variable]) -> Variable:
    given = {(key if len(parents) > 1 else (key,)): own for key, own in table.items()} if parents else {(): table}
    values = list(dict.fromkeys(value for own in given.values() for value in own))
    domains = [{value: i for i, value in enumerate(each)} for each in (*(parent.values for parent in parents), values)]
    rows = {(*context, value): float(chance) for context, own in given.items() for value, chance in own.items()}
    if any(not math.isclose(sum(own.values()), 1, abs_tol=1e-3) for own in given.values()) or min(rows.values()) < 0:
        raise ValueError("each distribution must sum to 1")
    rows = {row: chance for row, chance in rows.items() if chance}
    places = [[domain[value] for domain, value in zip(domains, row, strict=True)] for row in rows]
    return Variable(
        name, values, tuple(parent.name for parent in parents), np.array(places), np.array([*rows.values()])
    )
