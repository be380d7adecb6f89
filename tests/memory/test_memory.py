import copy
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import penchant
from penchant import Episode, InputError, Memory, storage

pytestmark = pytest.mark.xdist_group("numba")


def number(value, word):
    return Episode({"Number": value, word: True}, [("Number", word)])


def noisy(count, seed=0, kinds=8, noise=0.2):
    """Events that copy one of a few prototypes, and the prototypes."""
    rng = np.random.default_rng(seed)
    prototypes = rng.integers(5, size=(kinds, 10))
    rows = np.where(
        rng.random((count, 10)) < noise, rng.integers(5, size=(count, 10)), prototypes[rng.integers(kinds, size=count)]
    )
    return pl.DataFrame(rows, list("abcdefghij"), orient="row"), prototypes


def depth(memory, pointer):
    return 0 if pointer is None else 1 + depth(memory, memory.parent(pointer))


def elements(memory, pointer):
    yield pointer
    for child in memory.children(pointer):
        yield from elements(memory, child)


def test_number_and_ten_give_the_tree_of_the_papers_first_figure():
    memory = Memory()
    ten, twenty = memory.insert(number(10, "Ten")), memory.insert(number(20, "Twenty"))
    assert sorted(memory.children(memory.root)) == [ten, twenty]
    assert memory.network(ten).counts("Ten") == {(10, True): 1}
    schema = memory.network(memory.root)
    assert sorted(schema.edges) == [("Number", "Ten"), ("Number", "Twenty")]
    assert schema.infer()["Number"] == pytest.approx({10: 0.5, 20: 0.5})
    assert schema.counts("Ten") == {(10, True): 1, (20, None): 1}
    assert schema.infer({"Twenty": True})["Number"] == pytest.approx({10: 0, 20: 1}, abs=1e-9)
    assert memory.recall({"Ten": True})["Number"][10] == pytest.approx(1)
    assert memory.insert(memory.network(twenty)) == twenty


def block(names, colours):
    top, bottom = names
    return Episode(dict(zip(names, colours, strict=True)), [(bottom, top)], dict.fromkeys(names, "block"))


def test_renamed_and_permuted_variables_of_one_type_merge():
    memory = Memory()
    first = memory.insert(block(("x", "y"), ("red", "blue")))
    assert memory.insert(block(("p", "q"), ("red", "blue"))) == first
    assert memory.insert(block(("y", "x"), ("red", "blue"))) == first
    assert memory.insert(block(("q", "p"), ("blue", "red"))) != first
    schema = memory.network(memory.root)
    assert schema.edges == [("y", "x")]
    assert schema.counts("x") == {("blue", "red"): 3, ("red", "blue"): 1}
    cue = Episode({"under": "red", "over": None}, [("under", "over")], {"under": "block", "over": "block"})
    assert memory.recall(cue)["over"]["blue"] > 0.9


@given(st.lists(st.lists(st.integers(0, 3), min_size=4, max_size=4), min_size=1, max_size=12), st.randoms())
def test_a_bag_of_interchangeable_values_is_one_episode_in_any_order(bags, random):
    memory = Memory()

    def inserted(bag, prefix):
        values = {f"{prefix}{place}": value for place, value in enumerate(random.sample(bag, len(bag)))}
        return memory.insert(Episode(values, types=dict.fromkeys(values, "die")))

    assert [inserted(bag, "a") for bag in bags] == [inserted(bag, "b") for bag in bags]
    assert len(memory.network(memory.root).variables) == 4


def test_variables_of_different_types_stay_apart_and_opposed_edges_make_no_circle():
    memory = Memory()
    memory.insert([Episode({"x": 1}, types={"x": "row"}), Episode({"x": 1}, types={"x": "column"})])
    memory.insert([Episode({"a": 1, "b": 2}, [("a", "b")]), Episode({"a": 1, "b": 2}, [("b", "a")])])
    assert len(memory.episodes()) == 4
    assert memory.network(memory.root).edges == [("a", "b")]


@given(st.lists(st.dictionaries(st.sampled_from("abcd"), st.integers(0, 3), min_size=1), min_size=1, max_size=150))
def test_a_schema_counts_what_its_children_do_and_pointers_last(events):
    memory = Memory([("a", "b"), ("c", "b")])
    pointers = [memory.insert(event) for event in events]
    episodes = memory.episodes()
    assert [episodes[pointer] for pointer in pointers] == events
    assert Counter(pointers) == {pointer: memory.count(pointer) for pointer in episodes}
    assert memory.retrieve(events) == pointers

    def counts(*pointers):
        totals = Counter()
        for _, key, count in memory._tree.contents(np.array(pointers)):
            totals[key] += count
        return totals

    for schema in filter(memory.children, elements(memory, memory.root)):
        assert counts(schema) == counts(*memory.children(schema))
        assert memory.count(schema) == sum(map(memory.count, memory.children(schema)))


ORDERS = {
    "counting": lambda i: {"id": i, "kind": "same"},
    "digits": lambda i: dict(zip("abcd", f"{i:04}", strict=True)),
    "drifting": lambda i: {f"v{lag}": (i + lag) // 12 for lag in range(12)},
    "rising": lambda i: {"x": i + 0.5, "y": 1.001**i, "id": i},
    "repeating": lambda i: {"a": i % 2, "b": 0},
}


@pytest.mark.parametrize("order", ORDERS)
def test_sorted_or_repetitive_input_makes_neither_a_chain_nor_a_heap(order):
    memory = Memory()
    early = memory.insert([ORDERS[order](i) for i in range(100)])
    schemas, before = list(elements(memory, memory.root)), memory.episodes()
    pointers = memory.insert([ORDERS[order](i) for i in range(100, 4000)])
    assert max(depth(memory, pointer) for pointer in early + pointers) <= 24
    assert max(len(memory.children(each)) for each in elements(memory, memory.root)) <= 32
    assert before.items() <= memory.episodes().items()
    assert all(memory.count(schema) > 0 for schema in schemas)


def test_a_noisy_attribute_is_recalled_nearly_as_well_as_by_the_process_that_made_it():
    table, prototypes = noisy(6000)
    memory, cues = Memory(), table.tail(1000)
    memory.insert(table.head(5000))
    recalled = [next(iter(answer["a"])) for answer in memory.recall(cues.drop("a"))]
    agreements = (cues.to_numpy()[:, None, 1:] == prototypes[:, 1:]).sum(axis=2)
    best = (21.0**agreements @ np.eye(5)[prototypes[:, 0]]).argmax(axis=1)
    assert (cues["a"] == pl.Series(recalled)).mean() >= (cues["a"] == pl.Series(best)).mean() - 0.01


def test_an_attribute_that_the_others_settle_is_recalled_from_its_one_episode():
    rng = np.random.default_rng(0)
    cells = [{"row": row, "column": column, "move": int(rng.integers(4))} for row in range(40) for column in range(40)]
    memory = Memory()
    memory.insert(cells)
    answers = memory.recall(pl.DataFrame(cells).drop("move"))
    assert min(answer["move"][cell["move"]] for answer, cell in zip(answers, cells, strict=True)) > 0.9


def test_a_partial_cue_retrieves_a_schema_that_has_it():
    memory = Memory()
    memory.insert([{"legs": 4 * (i % 2), "fur": i % 2, "fins": 1 - i % 2, "name": i} for i in range(20)])
    found = memory.retrieve({"fur": 1})
    assert {(values["legs"], values["fins"]) for values in memory.episodes(found).values()} == {(4, 0)}


def test_edges_let_recall_generalise_to_combinations_never_seen():
    memory = Memory([("cause", "sign"), ("cause", "mark")])
    memory.insert(
        [{"cause": "flu", "sign": "fever", "mark": "none"}, {"cause": "flu", "sign": "cough", "mark": "rash"}]
    )
    memory.insert([{"cause": "cold", "sign": "cough", "mark": "none"}] * 6)
    assert memory.recall({"sign": "fever", "mark": "rash"})["cause"] == pytest.approx({"flu": 1})


def test_samples_follow_what_is_recalled():
    memory = Memory()
    memory.insert(noisy(2000)[0])
    samples = memory.sample(4000, {"b": 1, "c": 2})
    assert {(each["b"], each["c"]) for each in samples} == {(1, 2)}
    shares = {value: count / 4000 for value, count in Counter(each["a"] for each in samples).items()}
    assert shares == pytest.approx(memory.recall({"b": 1, "c": 2})["a"], abs=0.03)


def test_a_value_never_seen_is_left_out_of_a_cue():
    memory = Memory()
    memory.insert([{"colour": "red", "shape": "round", "size": 1}, {"colour": "blue", "shape": "square", "size": 2}])
    assert memory.recall({"colour": "red"})["shape"]["round"] > 0.9
    assert memory.recall({"colour": "pink"})["shape"] == pytest.approx({"round": 0.5, "square": 0.5})
    assert memory.recall({"colour": pd.NA, "size": 2}) == memory.recall({"size": 2})
    assert memory.recall({"colour": "pink", "size": 2}, "shape") == memory.recall({"size": 2}, "shape")


@pytest.mark.parametrize("together", [True, False])
def test_continuous_values_are_binned(together):
    heights = 1e9 + np.random.default_rng(0).normal(size=600)
    events, memory = [{"height": height, "tall": bool(height > 1e9)} for height in heights], Memory()
    for some in [pl.DataFrame(events)] if together else events:
        memory.insert(some)
    assert 6 <= len(memory.network(memory.root).variables["height"]) <= 30
    assert memory.recall({"height": 1e9 + 1.2345})["tall"][True] > 0.9
    assert memory.recall({"height": -5.0})["tall"][False] > 0.9


def test_frames_dicts_and_single_events_make_the_same_memory():
    table = noisy(300)[0].with_columns(pl.when(pl.col("a") > 0).then("b").alias("b"))
    forms = [[table], [table.to_dicts()], table.to_dicts(), [pd.DataFrame(table.to_dicts())]]
    answers = []
    for form in forms:
        memory = Memory()
        for events in form:
            memory.insert(events)
        answers.append(memory.recall({"c": 1, "d": 2, "e": 0}))
    for answer in answers[1:]:
        assert all(answer[name] == pytest.approx(answers[0][name]) for name in "abfghij")


def test_a_saved_memory_carries_on_as_the_original_does(tmp_path):
    table = noisy(1500)[0].with_columns(weight=pl.int_range(1500) / 7, when=pl.date(2024, 1, 1))
    memory = Memory([("a", "b")])
    memory.insert(table.head(1000))
    memory.insert(block(("x", "y"), ("red", "blue")))
    memory.save(tmp_path / "memory")
    for other in (penchant.load(tmp_path / "memory"), copy.deepcopy(memory)):
        assert other.describe(50, 50) == memory.describe(50, 50)
        assert other.recall({"c": 1, "weight": 3.3}) == memory.recall({"c": 1, "weight": 3.3})
    assert other.insert(table.tail(500)) == memory.insert(table.tail(500))
    assert other.describe(50, 50) == memory.describe(50, 50)


@pytest.mark.parametrize("name", ["parents", "dissolved", "leaves", "keys"])
def test_a_file_with_a_false_hierarchy_is_refused_or_harmless(name, tmp_path):
    memory, rng, refused = Memory(), np.random.default_rng(0), 0
    memory.insert([ORDERS["drifting"](i) for i in range(60)])
    for _ in range(40):
        settings, arrays = memory.content()
        arrays[name] = arrays[name].copy()
        arrays[name].flat[rng.integers(arrays[name].size)] = rng.choice([-1, 0, 1, 30, 10**6, 2**31 - 1])
        storage.save(tmp_path / "memory", storage.pack("memory", settings, arrays))
        try:
            loaded = penchant.load(tmp_path / "memory")
        except InputError:
            refused += 1
        else:
            assert loaded.count(loaded.insert({"v0": 99})) == 1
    assert refused


def test_text_in_a_drawing_stays_text(tmp_path):
    memory = Memory()
    memory.insert([{"<b>": "</text>&\x1b"}, {"<b>": "plain"}])
    memory.draw(tmp_path / "tree.svg")
    texts = [each.text for each in ElementTree.parse(tmp_path / "tree.svg").iter() if each.text]
    assert texts == [line.strip() for line in repr(memory).splitlines()]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda memory: memory.insert([{"a": 2}, {"a": [1]}]), "must be text"),
        (lambda memory: memory.insert([{"a": 2}, {"a": None}]), "no values"),
        (lambda memory: memory.insert({}), "no values"),
        (lambda memory: memory.insert({"a": float("inf")}), "finite"),
        (lambda memory: memory.insert("a"), "none of these"),
        (lambda memory: memory.recall({"colur": 1}), "Did you mean 'colour'"),
        (lambda memory: memory.children(99), "not a pointer"),
        (lambda memory: Memory().recall({"a": 1}), "empty"),
        (lambda memory: Episode({"a": 1}, [("a", "b")]), "no value for 'b'"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(call, message):
    memory = Memory()
    memory.insert({"a": 1, "colour": "red"})
    with pytest.raises(InputError, match=message):
        call(memory)
    assert len(memory) == 1
    assert memory.recall({"colour": "red"}) == {"a": {1: pytest.approx(1)}}
