import numpy as np
import polars as pl
import pytest

import penchant
from penchant.log.leaks import leaks
from tests.logs import shopping, steering

CHOSEN, NOISE = pl.col("chosen"), pl.int_range(pl.len()).hash(0) % 1000 / 1000


@pytest.mark.parametrize(
    ("table", "leak"),
    [
        (shopping(), CHOSEN),
        (shopping(), NOISE - 2 * CHOSEN),
        (shopping(), pl.when(CHOSEN == 1).then("price")),
        (shopping(), pl.when(CHOSEN == 1).then(pl.lit("sold")).otherwise("colour")),
        (shopping(), pl.col("option").filter(CHOSEN == 1).first().over("person", "episode", "step")),
        (steering(), pl.col("action").str.to_uppercase()),
        (steering(), pl.col("action").rank("dense") + NOISE / 2),
    ],
)
def test_a_feature_that_gives_away_the_answer_is_named(table, leak):
    (message,) = leaks(penchant.read(table.with_columns(receipt=leak)))
    assert "'receipt'" in message


@pytest.mark.parametrize(
    "table",
    [shopping(), steering(), penchant.simulate(people=9), steering().with_columns(row=np.arange(steering().height))],
)
def test_honest_features_are_left_alone(table):
    assert not list(leaks(penchant.read(table)))
