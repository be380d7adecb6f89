from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import penchant
from benchmarks import datasets
from penchant.analysis.splits import Design
from penchant.scoring import deal_folds
from tests.logs import steering


@pytest.mark.xdist_group("steps-personal")
def test_figures_equal_fitting_and_predicting_each_fold_by_hand():
    table, losses = steering(people=60), []
    for held in range(2):
        out = pl.col("person").is_in(np.flatnonzero(deal_folds(60, 2, seed=0) == held).tolist())
        predicted = penchant.fit(table.filter(~out), "pooled").predict(table.filter(out))
        losses += list(
            -table.rename({"action": "option"}).join(predicted, on=predicted.columns[:-1])["probability"].log()
        )
    result = penchant.evaluate(table, ["personal", "pooled"], folds=2)
    assert result.summary["pooled"]["log_loss"].value == pytest.approx(np.mean(losses))
    gain = result.differences["pooled"]["log_loss"]
    assert gain.value == pytest.approx(np.mean(losses) - result.summary["personal"]["log_loss"].value)
    assert 0 < gain.low < gain.value < gain.high
    curve = result.curve.filter(method="personal")
    assert curve["decisions"].sum() == table.height
    assert curve["top1"][-1] > curve["top1"][0] + 0.2


DAYS = penchant.read(
    pl.DataFrame(
        {
            "person": [0] * 4 + [1] * 8,
            "step": [datetime(2024, 1, 1, 12) + timedelta(day) for day in (*range(4), *range(8))],
            "action": [0, 1] * 6,
        }
    )
)


@pytest.mark.parametrize(
    ("later", "after", "held"),
    [
        (0.25, None, [3, 10, 11]),
        (None, "2024-01-06", [10, 11]),
        (None, date(2024, 1, 3), [3, 7, 8, 9, 10, 11]),
        (None, "2024-01-08 11:00", [11]),
    ],
)
def test_later_decisions_are_held_out(later, after, held):
    split = Design(4, later, after, 0).split(DAYS, 0)
    assert np.flatnonzero(split.scored).tolist() == held
    assert (split.learned == ~split.scored).all()


def test_each_person_is_scored_once_by_a_model_that_never_saw_them():
    log = penchant.read(steering())
    splits = [Design(4, None, None, 0).split(log, fold) for fold in range(4)]
    assert (sum(split.scored for split in splits) == 1).all()
    assert all(set(log.person[split.learned]).isdisjoint(log.person[split.scored]) for split in splits)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"folds": 1}, "at least 2"),
        ({"later": 2}, "between 0 and 1"),
        ({"after": "2030-01-01"}, "nothing to score"),
        ({"after": "soon"}, "a date such as"),
        ({"after": 3}, "needs numbers"),
    ],
)
def test_an_impossible_design_is_refused(keywords, message):
    with pytest.raises(penchant.InputError, match=message):
        penchant.evaluate(DAYS, **keywords)


@pytest.mark.skipif(
    not datasets.path_of("electricity").exists(), reason="the real data sets are absent; set PENCHANT_DATA"
)
def test_real_people_are_predicted_better_than_by_a_conditioned_mixed_logit():
    # The mixed logit of the benchmarks scores 0.91, with more people to learn from.
    figures = penchant.evaluate(datasets.path_of("electricity"), ["personal"], folds=2).summary["personal"]
    assert figures["log_loss"].value < 0.9
    assert figures["calibration_error"].value < 0.04
