import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

import penchant
from penchant.cli import main
from tests.logs import model_of, shopping

pytestmark = pytest.mark.xdist_group("options-personal")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shopping().write_csv("log.csv")
    shopping(people=12, seed=1).write_csv("new.csv")
    model_of("options").save("saved")

    def run_command(command):
        with pytest.raises(SystemExit) as ended:
            main(command.split())
        return ended.value.code, *capsys.readouterr()

    return run_command


def test_fit_then_predict_equals_the_library(run):
    shopping().rename({"person": "who"}).with_columns(note=pl.col("chosen")).write_csv("other.csv")
    assert run("fit other.csv -o model --person who --ignore note")[0] == 0
    assert run("predict model new.csv -o out.parquet --save-people people")[0] == 0
    assert pl.read_parquet("out.parquet").equals(model_of("options").predict("new.csv"))
    assert run("predict model new.csv -o again.csv --people people")[0] == 0
    assert not pl.read_csv("again.csv").equals(pl.read_parquet("out.parquet"))


def test_evaluate_prints_json_alone_and_warns_of_a_leak(run, recwarn):
    shopping().with_columns(price=pl.col("price") + 10 * pl.col("chosen")).write_csv("leaky.csv")
    code, out, err = run("evaluate leaky.csv --method pooled --later 0.1 --json")
    assert code == 0
    assert json.loads(out)["methods"]["pooled"]["top1"]["value"] > 0.95
    assert "Warning: leaky.csv: column 'price' marks the chosen option" in err


def test_simulate_is_seeded(run):
    assert run("simulate scheduling -o world.parquet --people 4 --episodes 2 --variant blended --seed 3")[0] == 0
    assert pl.read_parquet("world.parquet").equals(penchant.simulate(people=4, episodes=2, variant="blended", seed=3))


def test_the_demo_shows_accuracy_climbing_past_the_pooled_model(run):
    code, out, _ = run("demo -o kept")
    rows = [[int(word[:-1]) for word in line.split() if word.endswith("%")] for line in out.splitlines() if "#" in line]
    assert code == 0
    assert "Held out: none of these 300" in Path("kept/report.html").read_text(encoding="utf-8")
    assert rows[-2][0] > 90 > 80 > max(rows[0][0], rows[-2][1])
    assert (
        penchant.load("kept/planners.penchant").predict("kept/strangers.csv").height
        == pl.read_csv("kept/predictions.csv").height
    )


def test_names_that_look_like_formulas_stay_text(run):
    shopping(people=1).with_columns(person=pl.lit("=1+1")).write_csv("odd.csv")
    run("predict saved odd.csv -o out.csv")
    assert pl.read_csv("out.csv")["person"].unique().to_list() == ["'=1+1"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -o model", "absent.csv: cannot read the file"),
        ("fit log.csv -o log.csv", "would overwrite it"),
        ("fit log.csv -o nowhere/model", "the folder nowhere does not exist"),
        ("fit log.csv -o model --method best", "no method 'best'"),
        ("fit log.csv -o model --person id", "log.csv: there is no column 'id'"),
        ("predict log.csv saved -o out.csv", "log.csv: not a penchant model file"),
        ("predict saved saved -o out.csv", "a saved penchant file, where a log is needed"),
        ("predict saved log.csv -o out.xyz", "the extension decides the format"),
        ("predict saved log.csv -o out.csv --save-people saved", "would overwrite it"),
        ("predict saved log.csv -o out.csv --people saved", "where a 'people' file is needed"),
        ("simulate moon -o out.csv", "environment 'moon'"),
        ("simulate scheduling -o out.csv --people 999999999", "at most"),
        ("demo -o log.csv", "cannot make the folder"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_writes_nothing(run, tmp_path, command, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, out, err = run(command)
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_leaves_no_file_and_no_traceback(tmp_path):
    shopping().with_columns(receipt="chosen").write_csv(tmp_path / "log.csv")
    # A background job inherits an ignored SIGINT, so the handler is put back.
    program = (
        "import signal, penchant.cli; signal.signal(signal.SIGINT, signal.default_int_handler); penchant.cli.main()"
    )
    command = [sys.executable, "-c", program, "fit", "log.csv", "-o", "model"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert "Warning" in process.stderr.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_help_needs_no_heavy_library():
    program = "import sys, penchant.cli; print({'jax', 'polars', 'numpy'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"


def test_profile_and_report_write_what_the_library_gives(run):
    code, out, _ = run(
        "profile saved log.csv -o effects.parquet --price price --population all.csv --by-person each.csv"
    )
    assert code == 0
    assert "Prefers high quality" in out
    assert pl.read_parquet("effects.parquet").equals(
        penchant.profile(model_of("options"), "log.csv", price="price").effects
    )
    assert pl.read_csv("each.csv").height == 40
    assert run("profile saved log.csv -o same.csv --population same.csv")[0] == 2
    assert "Seen in training" in run("report saved log.csv -o page.html --show p003")[1]
    assert run("report saved log.csv -o log.csv")[0] == 2


def test_questions_print_or_write_their_tables(run):
    assert "change_low" in run("what-if saved log.csv --change acme:price*2")[1]
    assert run("sample saved log.csv -o made.csv --people 5")[0] == 0
    assert run("recognise saved log.csv made.csv --top 1 -o who.csv")[0] == 0
    assert pl.read_csv("who.csv").height == 10
    assert run("changes saved made.csv")[0] == 0
    assert "no questions" in run("ask saved log.csv")[2]
