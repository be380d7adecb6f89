import numpy as np
import pytest
from scipy.special import log_softmax
from scipy.stats import entropy

from penchant.learning.losses import renyi

LOG_CHANCES = np.append(log_softmax([0.3, -1.0, 2.0]), -1e9).astype(np.float32)
PICKED, OFFERED = np.array([False, True, False, False]), np.array([True, True, True, False])
SMOOTHED = np.array([0.1, 0.8, 0.1])


@pytest.mark.parametrize("alpha", [0.1, 0.5, 0.9])
def test_with_a_one_hot_target_it_is_a_multiple_of_cross_entropy(alpha):
    assert renyi(LOG_CHANCES, PICKED, OFFERED, alpha, 0.0) == pytest.approx(
        -LOG_CHANCES[1] * alpha / (1 - alpha), rel=1e-4
    )


@pytest.mark.parametrize("alpha", [0.5, 2.0, 5.0])
def test_with_smoothing_it_is_the_papers_formula(alpha):
    expected = np.log((np.exp(LOG_CHANCES[:3]) ** alpha / SMOOTHED ** (alpha - 1)).sum()) / (alpha - 1)
    assert renyi(LOG_CHANCES, PICKED, OFFERED, alpha, 0.3) == pytest.approx(expected, rel=1e-4)


def test_order_one_is_the_kullback_leibler_divergence():
    assert renyi(LOG_CHANCES, PICKED, OFFERED, 1.0, 0.3) == pytest.approx(
        entropy(np.exp(LOG_CHANCES[:3]), SMOOTHED), rel=1e-4
    )


def test_above_order_one_it_grows_without_bound_as_smoothing_vanishes():
    values = [renyi(LOG_CHANCES, PICKED, OFFERED, 2.0, smoothing) for smoothing in (1e-3, 1e-6, 1e-9)]
    assert np.diff(values) == pytest.approx([np.log(1000)] * 2, rel=1e-3)
