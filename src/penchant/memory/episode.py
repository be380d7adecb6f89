"""One event, as a Bayesian network whose probabilities are all 1."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from penchant.errors import InputError, listed, suggestion

Edges = Iterable[tuple[str, str]]
Parents = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Episode:
    """`edges` are pairs of parent and child. Variables that `types` gives the same type may stand for each other."""

    values: Mapping[str, Any]
    edges: Edges = ()
    types: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "edges", tuple(self.edges))
        for name in {*parents_of(self.edges), *self.types} - self.values.keys():
            raise InputError(f"The episode has no value for {name!r}.{suggestion(name, self.values)}")


def parents_of(edges: Edges) -> Parents:
    """The parents of every variable that the edges mention, parents first."""
    parents: dict[str, dict[str, None]] = {}
    for edge in edges:
        if not (isinstance(edge, tuple | list) and len(edge) == 2 and all(isinstance(name, str) for name in edge)):
            raise InputError(f"An edge is a pair of names, parent then child, and {edge!r:.60} is not.")
        parents.setdefault(edge[1], {})[edge[0]] = None
    try:
        return {name: tuple(parents.get(name, ())) for name in TopologicalSorter(parents).static_order()}
    except CycleError as error:
        raise InputError(f"The edges go round in a circle: {listed(error.args[1])}. Remove one.") from error
