"""Inference and sampling, against enumeration."""

from collections import Counter
from itertools import product
from math import prod

import numpy as np
import pytest

from penchant import InputError, Network

pytestmark = pytest.mark.xdist_group("numba")
POLYTREE = [("a", "c"), ("b", "c"), ("c", "d"), ("c", "e"), ("f", "e")]
LOOP = [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("d", "e"), ("f", "e")]


def random_network(edges, seed, concentration=1.0, keep=1.0):
    """The network, and its joint distribution. Some parents' values have no table, and get the usual distribution."""
    rng, names, tables, full = np.random.default_rng(seed), "abcfde", {}, {}
    parents = {name: [parent for parent, child in edges if child == name] for name in names}
    for name in names:
        contexts = list(product(range(3), repeat=len(parents[name])))
        kept = [context for place, context in enumerate(contexts) if not place or rng.random() < keep]
        table = {context: rng.dirichlet([concentration] * 3) for context in kept}
        full[name] = {context: table.get(context, np.mean([*table.values()], axis=0)) for context in contexts}
        own = {context if len(context) != 1 else context[0]: dict(enumerate(row)) for context, row in table.items()}
        tables[name] = own if parents[name] else own[()]
    worlds = [dict(zip(names, values, strict=True)) for values in product(range(3), repeat=6)]
    chances = [prod(full[n][tuple(world[p] for p in parents[n])][world[n]] for n in names) for world in worlds]
    return Network.from_tables(tables, edges), list(zip(worlds, chances, strict=True))


def posterior(joint, evidence, *names):
    totals = Counter()
    for world, chance in joint:
        totals[tuple(world[name] for name in names)] += chance * (evidence.items() <= world.items())
    return {values: total / sum(totals.values()) for values, total in totals.items()}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("edges", "keep", "tolerance"), [(POLYTREE, 1, 1e-6), (POLYTREE, 0.5, 1e-6), (LOOP, 1, 0.04)], ids=str
)
def test_beliefs_equal_enumeration_without_loops_and_are_near_it_with_them(edges, keep, tolerance, seed):
    network, joint = random_network(edges, seed, keep=keep)
    for evidence in ({}, {"e": 1}, {"d": 0, "a": 2}):
        for name, beliefs in network.infer(evidence).items():
            exact = {value: chance for (value,), chance in posterior(joint, evidence, name).items()}
            assert beliefs == pytest.approx(exact, abs=tolerance)


@pytest.mark.parametrize(("edges", "keep"), [(POLYTREE, 1), (POLYTREE, 0.5), (LOOP, 1)], ids=str)
@pytest.mark.parametrize("evidence", [{}, {"e": 1, "d": 2}], ids=str)
def test_samples_follow_the_joint_posterior(edges, keep, evidence):
    network, joint = random_network(edges, 0, concentration=0.5, keep=keep)
    drawn = Counter((each["a"], each["b"], each["f"]) for each in network.sample(20_000, evidence))
    exact = posterior(joint, evidence, "a", "b", "f")
    assert sum(abs(drawn[values] / 20_000 - chance) for values, chance in exact.items()) / 2 < 0.025


def exclusive_or():
    coin, table = {0: 0.5, 1: 0.5}, {(a, b): {a ^ b: 1.0} for a in (0, 1) for b in (0, 1)}
    return Network.from_tables({"a": coin, "b": coin, "c": table}, [("a", "c"), ("b", "c")])


def test_samples_respect_evidence_that_couples_parents():
    assert {tuple(each[name] for name in "abc") for each in exclusive_or().sample(500, {"c": 1})} == {
        (0, 1, 1),
        (1, 0, 1),
    }


def test_impossible_evidence_gives_way_as_little_as_it_can():
    beliefs = exclusive_or().infer({"a": 1, "b": 1, "c": 1})
    assert [beliefs[name][1] for name in "abc"] == pytest.approx([2 / 3] * 3)
    assert exclusive_or().infer({"a": "never seen", "b": 1})["c"] == pytest.approx({0: 0.5, 1: 0.5})


def test_uncertain_evidence_is_a_likelihood():
    assert exclusive_or().infer({"a": {0: 1, 1: 3}, "b": 0})["c"] == pytest.approx({0: 0.25, 1: 0.75})


@pytest.mark.parametrize(
    ("tables", "edges", "message"),
    [
        ({"a": {0: 0.5}}, [], "sum to 1"),
        ({"a": {0: 1.0}}, [("a", "b")], "table of 'b' is missing"),
        ({"a": {0: {0: 1}}, "b": {0: {0: 1}}}, [("a", "b"), ("b", "a")], "circle"),
    ],
)
def test_bad_tables_are_refused(tables, edges, message):
    with pytest.raises(InputError, match=message):
        Network.from_tables(tables, edges)
