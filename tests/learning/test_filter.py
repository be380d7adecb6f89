"""The closed-form filter against a posterior from many draws."""

import jax
import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from penchant.learning.belief import Belief, Population
from penchant.learning.chunks import SITUATION, Chunk
from penchant.learning.likelihoods import Utilities, filtered, one_of_many

STEPS, PEOPLE, DRAWS = 15, 24, 20_000


def problem(kinds, tastes, options, spread, persistence=1.0):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(kinds, tastes)) * (kinds > 1)
    base, loadings = rng.normal(size=(options, STEPS, PEOPLE)), rng.normal(size=(tastes, options, STEPS, PEOPLE))

    def draw(count):
        return centres[rng.integers(kinds, size=count)] + spread * rng.normal(size=(count, tastes))

    chosen = (base + np.einsum("djtp,pd->jtp", loadings, draw(PEOPLE)) + rng.gumbel(size=base.shape)).argmax(axis=0)
    heads = np.zeros((SITUATION, STEPS, PEOPLE), np.float32)
    heads[0] = chosen
    ones = np.ones((kinds, 1))
    population = Population(
        np.log(ones / kinds),
        centres[..., None],
        spread * np.ones((kinds, tastes, 1)),
        ones,
        np.full((tastes, 1), persistence),
        np.zeros(1),
    )
    stranger = Belief.of(
        {name: np.zeros((*shape, PEOPLE), np.float32) for name, shape in Belief.state_shapes(kinds, tastes).items()}
    )
    utilities = Utilities(base, np.zeros((kinds, *base.shape)), loadings, np.zeros((0, *base.shape)))
    arguments = jax.tree.map(
        np.float32, (population, stranger, utilities, np.zeros((0, tastes)), Chunk(heads, np.ones((1, *base.shape))))
    )
    belief, log_chances, _ = jax.jit(filtered, static_argnums=0)(one_of_many, *arguments)
    return belief, np.asarray(log_chances), base, loadings, chosen, draw(DRAWS)


@pytest.mark.parametrize(
    ("kinds", "tastes", "options", "spread"), [(1, 1, 2, 1.5), (1, 3, 4, 1.0), (3, 3, 3, 0.5), (2, 2, 8, 0.7)]
)
def test_predictions_are_close_to_the_exact_posteriors(kinds, tastes, options, spread):
    _, log_chances, base, loadings, chosen, draws = problem(kinds, tastes, options, spread)
    divergences, without_learning = [], []
    for person in range(PEOPLE):
        each = log_softmax(base[:, :, person, None] + np.einsum("djt,nd->jtn", loadings[..., person], draws), axis=0)
        evidence = each[chosen[:, person], np.arange(STEPS)]
        exact = (np.exp(each) * softmax(np.cumsum(evidence, axis=0) - evidence, axis=1)).sum(axis=2)
        divergences.append((exact * (np.log(exact) - log_chances[..., person])).sum(axis=0))
        without_learning.append((exact * np.log(exact / np.exp(each).mean(axis=2))).sum(axis=0))
    assert np.mean(divergences) < 0.025
    assert np.mean(divergences) < 0.15 * np.mean(without_learning)


def test_covariances_stay_positive_and_below_the_priors():
    belief, *_ = problem(2, 3, 4, spread=8.0)
    spectrum = np.linalg.eigvalsh(np.moveaxis(np.asarray(belief.shrinkage), -1, 1))
    assert -1e-5 < spectrum.min() < spectrum.max() < 1


def test_without_persistence_the_belief_is_the_prior():
    belief, *_ = problem(1, 3, 4, spread=1.0, persistence=0.0)
    assert not np.any(belief.shift)
    assert not np.any(belief.shrinkage)
