"""Files saved by earlier releases keep opening, and keep their predictions.

`saved/format-N` is written once, by `python -m tests.test_saved_files`, and never again.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import penchant
from penchant.methods.catalogue import METHODS
from penchant.storage import FORMAT_VERSION
from tests.logs import LOGS, model_of

SAVED = Path(__file__).parent / "saved"


def case_of(path):
    layout, method = path.stem.replace("+", ":").split("-", 1)
    return layout, method


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=f"{path.parent.name}-{path.stem}", marks=pytest.mark.xdist_group("-".join(case_of(path))))
        for path in sorted(SAVED.glob("*/*.model"))
    ],
)
def test_a_saved_model_and_its_people_predict_as_they_did(path):
    log = path.with_name(f"{case_of(path)[0]}.parquet")
    predicted = penchant.load(path).predict(log, people=path.with_suffix(".people"))
    assert_frame_equal(predicted, pl.read_parquet(path.with_suffix(".parquet")), rel_tol=0, abs_tol=1e-4)


def test_the_current_format_has_saved_files():
    assert {case_of(path)[1] for path in SAVED.glob("*/*.model")} >= set(METHODS)
    assert (SAVED / f"format-{FORMAT_VERSION}").is_dir()


if __name__ == "__main__":
    folder = SAVED / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    steps = ("personal", "clusters:standard", "embedding:pairwise")
    for layout, methods in (("options", METHODS), ("steps", steps)):
        log = folder / f"{layout}.parquet"
        LOGS[layout](people=2, seed=1).write_parquet(log)
        for method in methods:
            path, model = folder / f"{layout}-{method.replace(':', '+')}.model", model_of(layout, method)
            model.save(path)
            model.predict(log, save_people=path.with_suffix(".people"))
            model.predict(log, people=path.with_suffix(".people")).write_parquet(path.with_suffix(".parquet"))
