import numpy as np
import pytest

from penchant import scoring


def test_scores_worked_by_hand():
    scores = scoring.score(
        np.array([0.7, 0.3, 0.25, 0.25, 0.25, 0.25, 0.4, 0.3, 0.2, 0.1]), np.array([0, 2, 6, 10]), np.array([0, 1, 3])
    )
    assert scores.log_loss == pytest.approx(-np.log([0.7, 0.25, 0.1]))
    assert scores.top1.tolist() == [1, 0.25, 0]
    assert scores.top3.tolist() == [1, 0.75, 0]


def test_intervals_cover_the_truth_when_people_differ():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(60), 20)
    estimates = [scoring.mean(rng.normal(size=60)[people] + rng.normal(size=1200), people) for _ in range(60)]
    assert 0.85 <= np.mean([estimate.low < 0 < estimate.high for estimate in estimates]) < 1


@pytest.mark.parametrize("overconfidence", [0.0, 0.1])
def test_calibration_error_finds_a_known_gap(overconfidence):
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, (20, 50_000))
    hits = (rng.random(confidence.shape) < confidence - overconfidence).astype(float)
    people = np.arange(50_000) % 100
    errors = [
        scoring.calibration_error(scoring.Scores(hit, hit, hit, sure), people)
        for hit, sure in zip(hits, confidence, strict=True)
    ]
    assert [error.value for error in errors] == pytest.approx([overconfidence] * 20, abs=0.01)
    assert sum(error.low <= overconfidence <= error.high for error in errors) >= 17
