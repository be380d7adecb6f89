"""The training loop and its chunks, apart from any method."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import penchant
from penchant.learning import chunks, running, training
from penchant.learning.weights import Prior
from penchant.log.encoding import Encoder
from penchant.methods import arrays


@dataclass(frozen=True)
class Level:
    """A Gaussian's mean, with a standard normal prior."""

    in_bulk = False

    def state_shapes(self):
        return {}

    def losses(self, weights, state, chunk):
        return state, (chunk.heads[chunks.REWARD] - weights.learned("level", (), Prior(1.0, pace=3.0))) ** 2 / 2


def test_weighted_chunks_reach_the_conjugate_posterior_mean():
    heads = np.zeros((2, 1, chunks.SITUATION), np.float32)
    heads[:, 0, chunks.REWARD], heads[:, 0, chunks.WEIGHT] = [4, 0], [3, 1]
    shares, rows = [], (heads, np.zeros((2, 1, 1, 1), np.float32))
    learned = training.train(
        Level(),
        {},
        iter(lambda: [*rows], None),
        4,
        training.Budget(805, 1, 0.02),
        np.random.default_rng(0),
        shares.append,
    )
    assert learned["level"] == pytest.approx((3 * 4 + 1 * 0) / (4 + 1), abs=0.08)
    assert sum(shares) == pytest.approx(1)


def decisions_with(lengths):
    person = np.repeat(np.arange(len(lengths)), lengths)
    log = penchant.read(
        pl.DataFrame({"person": person, "action": np.arange(len(person)) % 2, "reward": np.arange(len(person))})
    )
    encoder = Encoder.of(log)
    return arrays.decisions_of(log, encoder, arrays.shape_of(log, encoder))


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12))
def test_a_lane_meets_every_decision_once_a_lap_and_in_order(lengths):
    decisions = decisions_with(lengths)
    stream = decisions.stream(4, 3, np.random.default_rng(0))
    lap = np.concatenate([next(stream)[0][:, 0] for _ in range(sum(lengths) // 4 + 1)])[: sum(lengths)]
    assert sorted(lap[:, chunks.REWARD]) == sorted(decisions.heads[:-1, chunks.REWARD])
    assert ((np.diff(lap[:, chunks.REWARD]) > 0) | (lap[1:, chunks.NEW_PERSON] == 1)).all()


def test_one_long_history_does_not_pad_the_rest():
    decisions = decisions_with([50_000, *[3] * 20_000])
    groups = list(running._groups(decisions))
    assert sorted(np.concatenate([people for people, *_ in groups])) == list(range(20_001))
    cells = sum(lanes * length * -(-decisions.lengths[people].max() // length) for people, length, lanes in groups)
    assert cells < 5 * decisions.lengths.sum()
