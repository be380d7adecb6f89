"""From tables and files to a Log."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import penchant
from penchant import InputError
from tests.logs import shopping

CLEAN = "person,step,option,chosen,cost,mode\n007,1,a,1,1.5,bus\n007,1,b,0,2,rail\n8,1,a,0,,bus\n8,1,b,1,4,rail\n"


def content(log):
    features = {name.lower(): values.to_list() for name, values in log.features.items()}
    return log.keys.rows(), log.labels.gather(log.option).to_list(), log.size.tolist(), log.chosen.tolist(), features


@pytest.fixture
def read(tmp_path):
    def read_text(text, **roles):
        (tmp_path / "log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return penchant.read(tmp_path / "log.csv", **roles)

    return read_text


def test_a_clean_file(read):
    features = {"cost": [1.5, 2, None, 4], "mode": ["bus", "rail", "bus", "rail"]}
    assert content(read(CLEAN)) == ([("007", 1), ("8", 1)], ["a", "b", "a", "b"], [2, 2], [0, 1], features)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("person,step", "Person, STEP "),
        CLEAN.replace(",,", ",NA,"),
        CLEAN.replace("a,1,", "a,TRUE,").replace("b,0,", "b,no,"),
        CLEAN.replace("\n8,1,a", "\n\n,,,,,\n8,1,a") + "\n\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.rstrip(),
        CLEAN.replace("1.5", "\uff11\uff0e\uff15"),
        "Trips of 2024\n\n" + CLEAN,
    ],
)
def test_a_file_as_people_save_it(read, text):
    assert content(read(text)) == content(read(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (CLEAN.splitlines()[0], "there are no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("bus", "b\xe9s").encode("latin-1"), "UTF-8"),
        (CLEAN.replace("chosen", "took"), "no column says what was decided.*--chosen"),
        (CLEAN.replace("step", "trip"), "no column 'step'.*--step"),
        (CLEAN.replace("mode", "cost"), "2 columns are called 'cost'"),
        (CLEAN.replace("b,0,2", "b,1,2"), "line 2: more than one option is chosen.*person '007'"),
        (CLEAN.replace("b,1,4", "b,0,4"), "line 4: no option is chosen"),
        (CLEAN.replace("b,1,4", "b,2,4"), "line 5: column 'chosen' holds '2'"),
        (CLEAN.replace("1,b,0", "1,a,0"), "line 3: this option appears twice"),
        (CLEAN.replace("1.5", "inf"), "line 2: column 'cost' holds 'inf'"),
        (CLEAN.replace("1.5", "$1.50"), "line 2: column 'cost' holds '\\$1.50'"),
        (CLEAN.replace(",4,", ",4-,"), "line 5: column 'cost' holds '4-'"),
        ("action,x\na,1\nb,2\na,3\nb,#DIV/0!\n", "line 5: column 'x' holds '#DIV/0!'"),
        (CLEAN.replace("8,1,a", ",1,a"), "line 4: column 'person' is blank"),
        ("step,option,chosen,available\n1,a,1,0\n1,b,0,1\n", "line 2: the chosen option is not available"),
        ("step,action\n1,a\n1,b\n", "line 3: this decision appears twice"),
        ("action,available\na,b|c\n", "line 2: the action taken is not among those available"),
        ("step,action\n01/02/2024,a\n02/01/2024,b\n", "days and months cannot be told apart"),
        ("action,x\n" + "".join(f"a,{n}\n" for n in range(30)) + "b,oops\n", "line 32: column 'x' holds 'oops'"),
    ],
)
def test_bad_input_names_the_file_the_place_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=rf"log\.csv.*{message}"):
        read(text)


def test_a_misspelt_role_gets_a_suggestion(read):
    with pytest.raises(InputError, match=r"no column 'cots' for --ignore\. Did you mean 'cost'"):
        read(CLEAN, ignore="cots")


@given(st.integers(0, 1000))
def test_row_order_is_of_no_account(seed):
    table = shopping(people=3)
    assert content(penchant.read(table.sample(fraction=1.0, shuffle=True, seed=seed))) == content(penchant.read(table))


@pytest.mark.parametrize(
    ("part", "values"),
    [
        ("episode", ["game10", "game2", "game1"]),
        ("step", [10.5, 2.0, -1.0]),
        ("step", ["10", "9", "1e0"]),
        ("step", ["2024-03-10 08:00", "2024-03-09 17:00", "2023-12-31 23:59"]),
        ("step", [datetime(2024, 3, day) for day in (3, 2, 1)]),
    ],
)
def test_time_orders_decisions(part, values):
    assert penchant.read(pl.DataFrame({part: values, "action": [2, 1, 0]})).chosen.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "ids", [[2**62, 2**62 + 1], ["é", "日本"], [0.5, 1.5], [False, True], [datetime(2024, 1, 1), datetime(2024, 1, 2)]]
)
def test_any_kind_of_id_stays_as_typed(ids):
    assert penchant.read(pl.DataFrame({"person": ids, "action": ["a", "b"]})).people.to_list() == ids


def test_without_person_and_step_rows_are_one_persons_in_order():
    log = penchant.read(pd.DataFrame({"action": [3, 0, None, 2], "x": [1.0, np.nan, 2, 3]}))
    assert (len(log.people), log.labels.to_list(), log.chosen.tolist()) == (1, [0, 2, 3], [2, 0, -1, 1])


def test_reward_comes_from_the_chosen_row_and_neither_it_nor_outcome_is_a_feature():
    log = penchant.read(pl.DataFrame({"step": [0, 0], "chosen": [0, 1], "reward": [9, 5], "outcome": [1, 1]}))
    assert (log.reward.tolist(), log.features) == ([5], {})
