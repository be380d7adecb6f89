"""Every method, by name."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from penchant.errors import InputError, listed, suggestion
from penchant.methods.clusters import Clusters
from penchant.methods.contract import Method
from penchant.methods.embedding import Embedding
from penchant.methods.embedding_lstm import EmbeddingLstm
from penchant.methods.lstm import Lstm
from penchant.methods.memory import EventMemory
from penchant.methods.mixture import Mixture
from penchant.methods.personal import Personal
from penchant.methods.pooled import Pooled
from penchant.methods.recipe import Recipe
from penchant.methods.shift import Shift

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (Personal, Pooled, Clusters, Mixture, Embedding, Shift, Lstm, EmbeddingLstm, EventMemory)
}


class Choice(NamedTuple):
    kind: type[Method]
    recipe: Recipe = Recipe()


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}.{suggestion(name, METHODS)} Choose from {listed(METHODS)}.")
    return METHODS[name]


def choices(names: Sequence[str], keywords: Mapping[str, Any]) -> tuple[dict[str, Choice], dict[str, Any]]:
    """Methods written as `name` or `name:form`, each with the settings that apply to it, and the other keywords."""
    defaults = {field.name: field.default for field in fields(Recipe)}
    given = {
        name: value for name, value in keywords.items() if name in defaults and value not in (None, defaults[name])
    }
    chosen = {}
    for written in names:
        name, _, form = written.partition(":")
        kind = method_named(name)
        if form not in ("", "scored") and "form" not in kind.settings():
            raise InputError(f"The method {name!r} has only the scored form. The others are for the paper's methods.")
        settings: dict[str, Any] = {setting: value for setting, value in given.items() if setting in kind.settings()}
        settings |= {"form": form} if form else {}
        chosen[written] = Choice(kind, Recipe(**settings))
    for setting in given.keys() - {setting for choice in chosen.values() for setting in choice.kind.settings()}:
        takers = [name for name, kind in METHODS.items() if setting in kind.settings()]
        raise InputError(f"--{setting} does not apply to {listed(names)}. It is for {listed(takers)}.")
    return chosen, {name: value for name, value in keywords.items() if name not in defaults}
