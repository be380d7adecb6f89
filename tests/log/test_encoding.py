import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import penchant
from penchant.log.encoding import Encoder, Number, Text
from tests.logs import shopping


def encoded(table):
    log = penchant.read(table)
    encoder = Encoder.of(log)
    return np.concatenate([part.ravel() for part in encoder.encode(encoder.raw(log), log.first)])


@given(st.sampled_from([0, -7, 1e12]), st.sampled_from([1, 100, 1e9]))
def test_units_and_origin_are_of_no_account(origin, unit):
    table = shopping(people=3)
    assert np.allclose(
        encoded(table.with_columns(pl.col("price") * unit + origin)), encoded(table), atol=1e-3, equal_nan=True
    )


@given(st.lists(st.floats(-1e300, 1e300) | st.just(0.0) | st.just(np.nan), min_size=1))
def test_any_column_gets_a_usable_scale(values):
    number = Number.of("x", np.array(values))
    assert np.isfinite(number.centre)
    assert 0 < number.scale < np.inf


def test_columns_are_sorted_into_situation_and_option_and_constants_dropped():
    encoder = Encoder.of(penchant.read(shopping().with_columns(same=1, empty=None)))
    assert [column.name for column in encoder.situation.columns] == ["age"]
    assert sorted(column.name for column in encoder.option.columns) == ["colour", "organic", "price", "quality"]


@pytest.mark.parametrize(("trained", "given"), [("1", "1.0"), ("2.0", "2"), ("true", "True"), ("FALSE", "false")])
def test_a_label_is_known_under_its_other_spellings(trained, given):
    assert Text("x", ("", trained), 1).code(given) == 2
