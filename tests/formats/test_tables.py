"""Tables as people have them."""

import gzip
import json

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import penchant
from penchant import InputError
from penchant.cli import main
from penchant.formats import tables
from tests.logs import model_of, shopping

TIDY = pl.DataFrame(
    {
        "person": [7, 7, 7, 7, 3, 3],
        "step": [0, 0, 1, 1, 0, 0],
        "option": ["bus", "car"] * 3,
        "chosen": [1, 0, 0, 1, 0, 1],
        "cost": [1.5, 4, 2, 3, 1, 6],
        "age": [30, 30, 30, 30, 55, 55],
    }
)


def contents(log):
    features = {name: values.to_list() for name, values in log.features.items()}
    answers = None if log.answers is None else np.nan_to_num(log.answers, nan=-1).tolist()
    return (
        log.keys.rows(),
        log.labels.gather(log.option[log.offered()]).to_list(),
        log.chosen.tolist(),
        features,
        answers,
    )


def written(folder, text, name="log.csv"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    ("header", "picks", "wide"),
    [
        ("cost.bus,cost.car", ["bus", "car", "car"], None),
        ("bus_cost,car_cost", ["Bus", "CAR", "car"], "bus,car"),
        ("cost_bus,Cost_car", ["1", "2", "2"], "1=bus,2=car"),
        ("bus cost,car cost", ["0", "1", "1"], ["0=bus", "1=car"]),
    ],
)
def test_a_wide_table_gives_the_decisions_of_its_tidy_twin(header, picks, wide, tmp_path):
    path = written(tmp_path, f"id,age,{header},pick\n7,30,1.5,4,{picks[0]}\n7,30,2,3,{picks[1]}\n3,55,1,6,{picks[2]}\n")
    assert contents(penchant.read(path, person="id", chosen="pick", wide=wide)) == contents(penchant.read(TIDY))
    assert contents(penchant.read(penchant.convert(path, person="id", chosen="pick", wide=wide))) == contents(
        penchant.read(TIDY)
    )


def test_numbered_options_availability_and_an_option_that_is_never_chosen(tmp_path):
    text = (
        "choice,price1,price2,price11,av1,av2,av11,q2\nchoice1,1,2,3,1,0,1,9\nchoice2,4,5,6,1,1,1,8\n,7,8,9,1,1,0,7\n"
    )
    table = penchant.convert(written(tmp_path, text.replace(",q2", ",income")), chosen="choice")
    assert table.select("step", "option", "chosen", "price").rows() == [
        *[(0, 1, 1, 1), (0, 11, 0, 3), (1, 1, 0, 4), (1, 2, 1, 5), (1, 11, 0, 6), (2, 1, None, 7), (2, 2, None, 8)]
    ]


def test_a_code_that_is_no_option_is_named_and_can_be_dropped(tmp_path):
    path = written(tmp_path, "A_TT,B_TT,B_SEATS,chosen\n1,2,1,1\n3,4,1,0\n5,x,0,2\n7,8.5,0,2\n")
    with pytest.raises(InputError, match=r"line 3.*CODE= to drop"):
        penchant.read(path, wide="1=A,2=B")
    with pytest.raises(InputError, match=r"line 4.*'x'"):
        penchant.read(path, wide="1=A,2=B,0=")
    log = penchant.read(path, wide="1=A,2=B,0=", ignore="TT")
    assert (log.chosen.tolist(), log.features["SEATS"].to_list()) == ([0, 1, 1], [None, 1, None, 0, None, 0])


@pytest.mark.parametrize(
    "marks", [["bus", "bus", "car", "car", "car", "car"], ["yes", "no", "NO", "Yes", "FALSE", "TRUE"]]
)
def test_a_long_tables_choice_may_be_a_repeated_label_or_a_word(marks):
    assert contents(penchant.read(TIDY.with_columns(chosen=pl.Series(marks)))) == contents(penchant.read(TIDY))


def test_facts_about_people_and_options_are_joined_by_id(tmp_path):
    people = written(tmp_path, "Person;age\n3;55,0\n7;30\n9;1\n")
    log = penchant.read(TIDY.drop("age"), join=[people, pl.DataFrame({"option": ["car", "bus"], "wheels": [4, 6]})])
    assert log.features["age"].to_list() == [55, 55, 30, 30, 30, 30]
    assert log.features["wheels"].to_list() == [6, 4] * 3
    with pytest.warns(UserWarning, match="no row for '3'"):
        penchant.read(TIDY, join=pl.DataFrame({"person": [7], "height": [2]}))
    with pytest.raises(InputError, match="has a row already"):
        penchant.read(TIDY, join=pl.DataFrame({"person": [7, 7], "height": [2, 1]}))


@pytest.mark.xdist_group("weights")
def test_survey_weights_count_in_fitting_and_in_scores_and_a_wide_model_reads_wide_tables():
    rows = np.arange(800)
    table = pl.DataFrame(
        {"person": rows, "chosen": np.where(rows % 2, "a", "b"), "x.a": np.sin(rows), "x.b": 0.0, "w": 1 + rows % 2 * 3}
    )
    model = penchant.fit(table, "pooled", weight="w")
    assert model.features == ["x"]
    assert model.predict(table.drop("w")).filter(option="a")["probability"].mean() == pytest.approx(0.8, abs=0.03)
    result = penchant.evaluate(table, "pooled", weight="w", folds=2)
    assert result.summary["pooled"]["top1"].value == pytest.approx(0.8)
    assert "weight" in penchant.read(table.rename({"w": "weight"})).features


TEXT = st.text("abé ,;'\"\n\t#|日", min_size=1, max_size=6).map(lambda text: f"x{text}y")
ROWS = st.lists(
    st.tuples(
        st.sampled_from(["007", "7", "ana"]),
        st.none() | st.floats(-1e12, 1e12).map(lambda value: float(f"{value:.12g}")),
        st.none() | TEXT,
        st.lists(st.sampled_from(["up", "a b", "c,d"]), max_size=2),
        st.floats(-9, 9).map(lambda value: round(value, 3)),
    ),
    min_size=1,
    max_size=8,
)


@pytest.mark.parametrize("suffix", [*tables.WRITERS, *tables.GZIPPED])
@given(rows=ROWS, kind=st.sampled_from(["label", "list", "amount", "vector", "parts"]))
def test_every_format_gives_back_the_log_that_was_written(suffix, tmp_path_factory, rows, kind):
    table = pl.DataFrame(
        [("007", 0.5, "xy", ["up"], 0.25), *rows],
        ["person", "x", "note", "list", "amount"],
        orient="row",
        infer_schema_length=None,
    )
    whole = pl.col("amount").cast(int)
    actions = {"label": whole, "vector": pl.concat_list("amount", whole), "parts": pl.struct(a=whole, b=whole.abs())}
    table = table.with_columns(action=actions.get(kind, pl.col(kind))).drop("list", "amount")
    tables.write(table, path := tmp_path_factory.getbasetemp() / f"log{suffix}")
    assert contents(penchant.read(path)) == contents(penchant.read(table))
    assert contents(penchant.read(penchant.convert(path))) == contents(penchant.read(table))


def test_a_workbook_with_a_title_empty_rows_and_another_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet("trips")
        sheet.write(1, 1, "Trips, 2024")
        for line, row in zip(
            (3, 4, 5, 7, 8, 9, 10),
            [[f" {name.title()} " for name in TIDY.columns[:4]] + TIDY.columns[4:], *TIDY.rows()],
            strict=True,
        ):
            sheet.write_row(line, 1, row)
        book.add_worksheet("notes").write_column(0, 0, ["a", "b"])
    assert contents(penchant.read(tmp_path / "log.xlsx", sheet="trips")) == contents(penchant.read(TIDY))
    with pytest.raises(InputError, match=r"--sheet.*'trips', 'notes'"):
        penchant.read(tmp_path / "log.xlsx")


@pytest.mark.parametrize("suffix", [".xlsx", ".jsonl", ".csv.gz"])
def test_one_stray_word_never_turns_numbers_into_categories(suffix, tmp_path):
    rows, path = (
        [{"action": step % 2, "size": "oops" if step == 5 else step % 4} for step in range(50)],
        tmp_path / f"log{suffix}",
    )
    if suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate([rows[0], *(row.values() for row in rows)]):
                sheet.write_row(line, 0, list(row))
    elif suffix == ".jsonl":
        path.write_text("\n" + "\n".join(map(json.dumps, rows)))
    else:
        path.write_bytes(gzip.compress(pl.DataFrame(rows).write_csv().encode()))
    with pytest.raises(InputError, match=r"line 7.*'oops'"):
        penchant.read(path)


def test_text_stays_text_in_spreadsheets_and_terminals(tmp_path, capsys):
    table = pl.DataFrame({"action": ["=1+1", "{=2}"], "=title\x1b[2J": ["http://x", "@sum"]})
    tables.write(table, tmp_path / "log.xlsx")
    tables.write(table, tmp_path / "log.csv")
    assert tables.open_table(tmp_path / "log.xlsx").table["action"].to_list() == ["=1+1", "{=2}"]
    assert (tmp_path / "log.csv").read_text() == "action,'=title\x1b[2J\n'=1+1,http://x\n{=2},'@sum\n"
    with pytest.raises(SystemExit):
        main(["inspect", str(tmp_path / "log.csv")])
    assert "\\x1b[2J" in (shown := capsys.readouterr().out)
    assert "\x1b" not in shown


def test_json_as_python_writes_it(tmp_path):
    rows = [{"action": "NaN x", "size": float("nan")}, {"action": "b", "size": 2}]
    for text in ("\r\n".join(map(json.dumps, rows)), json.dumps(rows, indent=1)):
        log = penchant.read(written(tmp_path, text, "log.json"))
        assert (log.labels.to_list(), log.features["size"].to_list()) == (["NaN x", "b"], [None, 2])
    with pytest.raises(InputError, match="line 3: this is not a JSON object"):
        penchant.read(written(tmp_path, '{"action": 1}\n\n{"action": 2,}', "log.jsonl"))


def test_lists_and_records_among_features_become_columns():
    table = pl.DataFrame({"action": [0, 1], "arm": [{"at": [1, 2], "grip": True}, {"at": [3, 4], "grip": False}]})
    assert contents(penchant.read(table))[3] == {"arm_at_0": [1, 3], "arm_at_1": [2, 4], "arm_grip": [1, 0]}


def test_missing_roles_are_proposed_and_inspect_says_what_is_suspicious():
    with pytest.raises(InputError, match="Perhaps: --person id --step chid --option alt --chosen choice"):
        penchant.read(TIDY.rename({"person": "id", "step": "chid", "option": "alt", "chosen": "choice"}))
    table = shopping().rename({"person": "subject"}).with_row_index().filter(subject="p001")
    found = penchant.inspect(
        table.with_columns(empty=None, late="chosen", price=pl.col("price").shift(fill_value=99999))
    )
    assert (found.layout, found.people) == ("options", 1)
    for expected in ("--person", "'empty' is empty", "'price' has 99999"):
        assert any(expected in each for each in found.suspicions)


@pytest.mark.xdist_group("options-personal")
def test_columns_may_be_reordered_or_added_after_a_fit():
    table = shopping(people=3, seed=1)
    other = table.select(reversed(table.columns)).with_columns(notes=pl.lit([[1], [2, 3]]), price1=1, price2=2)
    assert_frame_equal(model_of("options").predict(other), model_of("options").predict(table))


def test_the_ordinary_awkward_cases_all_at_once():
    rng, count = np.random.default_rng(0), 50_000
    signal = rng.integers(3, size=count)
    table = pl.DataFrame(
        {
            "person": 10**9 - 3 * (np.arange(count) // np.where(np.arange(count) < 100, 1, 50)),
            "episode": -np.arange(count),
            "action": np.array([0, 2, 3])[signal],
            "huge": 1e12 + signal,
            "note": [f"text {number}" for number in range(count)],
        }
    ).with_columns(constant=1, empty=None)
    with pytest.warns(penchant.LeakWarning):
        model = penchant.fit(table, "pooled")
    assert model.meet().predict({"huge": 1e12 + 1, "note": "new"})[2] > 0.95
