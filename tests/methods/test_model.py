"""What a fitted model accepts and refuses, in batches and live."""

import copy
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import polars as pl
import pytest

import penchant
from penchant import InputError
from tests.logs import decisions, first_people, model_of, shopping, steering

pytestmark = pytest.mark.xdist_group("options-personal")
STRANGERS, DRIVERS = shopping(people=12, seed=1), steering(people=12, seed=1)
OPTIONS = next(situation for _, situation, *_ in decisions(first_people(STRANGERS, 1)) if len(situation) > 2)


def test_files_and_frames_give_one_answer(tmp_path):
    model = model_of("options")
    STRANGERS.write_csv(tmp_path / "polars.csv")
    STRANGERS.to_pandas().to_csv(tmp_path / "pandas.csv")
    STRANGERS.write_parquet(tmp_path / "log.parquet")
    for log in (*tmp_path.iterdir(), STRANGERS.to_pandas(), STRANGERS.lazy(), penchant.read(STRANGERS)):
        assert model.predict(log).equals(model.predict(STRANGERS)), log


def test_columns_may_be_added_reordered_or_recased():
    changed = (
        STRANGERS.select(reversed(STRANGERS.columns)).rename({"price": "PRICE"}).with_columns(junk=np.inf, lists=[1, 2])
    )
    assert model_of("options").predict(changed).equals(model_of("options").predict(STRANGERS))


def test_the_mapping_of_columns_is_remembered(tmp_path):
    names = {"person": "id", "step": "trip", "option": "brand", "chosen": "took", "reward": "joy"}
    penchant.fit(shopping().rename(names).with_columns(note=pl.col("price") * 2), **names, ignore="note").save(
        tmp_path / "model"
    )
    model = penchant.load(tmp_path / "model")
    assert model.predict(STRANGERS.rename(names)).equals(model_of("options").predict(STRANGERS))
    renamed = [{names.get(key, key): value for key, value in option.items()} for option in OPTIONS]
    assert model.meet().predict(renamed) == model_of("options").meet().predict(OPTIONS)
    with pytest.raises(InputError, match="no column 'id' for --person"):
        model.predict(STRANGERS.rename(names).drop("id"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (STRANGERS.drop("price"), "no column 'price', which the model was fitted with"),
        (STRANGERS.drop("reward"), "no column 'reward'"),
        (STRANGERS.drop("chosen"), "no column 'chosen'"),
        (STRANGERS.with_columns(price=pl.lit("cheap")), "row 1: column 'price' holds 'cheap'"),
        (penchant.read(DRIVERS), "has the steps layout"),
    ],
)
def test_a_log_that_does_not_suit_the_model_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        model_of("options").predict(table)


def test_steps_run_over_the_models_actions_whatever_the_log_holds():
    model, first = model_of("steps"), DRIVERS.head(1).drop("available")
    expected = model.meet().predict(first.row(0, named=True))
    for action in ("left", None):
        predicted = model.predict(first.with_columns(action=pl.lit(action)))
        assert dict(predicted.select("option", "probability").rows()) == pytest.approx(expected, abs=1e-5)


def test_an_unseen_action_is_named_and_teaches_nothing():
    model, odd = model_of("steps"), (pl.col("step") == 1) & pl.col("available").is_null()
    with pytest.warns(UserWarning, match="never seen the action 'jump'"):
        predicted = model.predict(DRIVERS.with_columns(action=pl.when(odd).then(pl.lit("jump")).otherwise("action")))
    assert predicted.equals(model.predict(DRIVERS.with_columns(action=pl.when(~odd).then("action"))))


def test_live_gaps_and_spellings_are_all_one():
    person = model_of("options").meet()
    expected = person.predict([option | {"quality": None, "organic": True} for option in OPTIONS])
    for gap, flag in ((np.nan, 1), (pd.NA, np.True_), ("", "yes")):
        assert person.predict([option | {"quality": gap, "organic": flag} for option in OPTIONS]) == expected


def test_live_options_may_be_unnamed_or_unavailable():
    person = model_of("options").meet()
    assert list(person.predict([{k: v for k, v in option.items() if k != "option"} for option in OPTIONS[:2]])) == [
        0,
        1,
    ]
    assert person.predict([OPTIONS[0] | {"available": 0}, *OPTIONS[1:]]) == person.predict(OPTIONS[1:])


@pytest.mark.parametrize(
    ("situation", "choice", "message"),
    [
        (OPTIONS, "nothing", "was not on offer"),
        ([], "acme", "No option is on offer"),
        (OPTIONS[0], "acme", "a list with a dict for each option"),
        ([OPTIONS[0], OPTIONS[0]], "acme", "appears twice"),
        ([{"option": "acme", "prize": 1, "age": 3}], "acme", "is missing"),
        ([OPTIONS[0] | {"price": np.inf}], "acme", "'price' is inf"),
        ([OPTIONS[0] | {"price": "dear"}], "acme", "'price' is 'dear'"),
    ],
)
def test_a_bad_live_call_is_refused_and_changes_nothing(situation, choice, message):
    person = model_of("options").meet()
    with pytest.raises(InputError, match=message):
        person.observe(situation, choice)
    assert person.predict(OPTIONS) == model_of("options").meet().predict(OPTIONS)


def test_a_copy_of_a_person_goes_its_own_way():
    person = model_of("options").meet()
    twin, before = copy.deepcopy(person), person.predict(OPTIONS)
    twin.observe(OPTIONS, OPTIONS[0]["option"])
    assert person.predict(OPTIONS) == before != twin.predict(OPTIONS)


def test_a_host_program_may_use_jax_in_64_bits():
    with jax.enable_x64(True):
        model = penchant.fit(shopping(), "pooled")
        chances = model_of("options").meet(first_people(STRANGERS, 1)).predict(OPTIONS)
    assert chances == pytest.approx(model_of("options").meet(first_people(STRANGERS, 1)).predict(OPTIONS), abs=1e-5)
    assert {array.dtype.name for array in model.weights.values()} == {"float32"}


def test_a_history_is_one_persons_and_may_be_empty():
    assert model_of("options").meet(STRANGERS.head(0)).predict(OPTIONS) == model_of("options").meet().predict(OPTIONS)
    with pytest.raises(InputError, match="this has 12"):
        model_of("options").meet(STRANGERS)


def test_a_person_resumes_in_another_process(tmp_path):
    model = model_of("options")
    person = model.meet(first_people(STRANGERS, 1).drop("person"))
    model.save(tmp_path / "model")
    person.save(tmp_path / "person")
    program = f"import penchant; print(penchant.load('model').resume('person').predict({OPTIONS!r}))"
    printed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == str(person.predict(OPTIONS))


def test_saved_people_keep_the_absent_and_belong_to_their_model(tmp_path):
    model, path = model_of("options"), tmp_path / "people"
    model.predict(STRANGERS, save_people=path)
    model.predict(STRANGERS.filter(person="p003"), people=path, save_people=path)
    expected = model.meet(STRANGERS.filter(person="p005")).predict(OPTIONS)
    assert model.resume(path, "p005").predict(OPTIONS) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="no person 'p999'"):
        model.resume(path, "p999")
    with pytest.raises(InputError, match="a different model"):
        model_of("options", "pooled").resume(path, "p005")


@pytest.mark.parametrize(
    ("table", "keywords", "message"),
    [
        (STRANGERS.with_columns(chosen=None), {}, "nothing to learn from"),
        (STRANGERS.filter(chosen=1), {}, "nothing to learn from"),
        (STRANGERS, {"method": "pooledd"}, "Did you mean 'pooled'"),
        (STRANGERS, {"seed": -1}, "seed"),
        (STRANGERS, {"increasing": "age"}, "cannot have a direction"),
        (STRANGERS, {"increasing": "colour"}, "cannot have a direction"),
    ],
)
def test_a_fit_that_cannot_be_done_is_refused(table, keywords, message):
    with pytest.raises(InputError, match=message):
        penchant.fit(table, **keywords)
