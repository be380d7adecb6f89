"""Training and replay on generated arrays, on whichever device JAX finds, and their agreement with the CPU.

python -m benchmarks.gpu [DECISIONS]
"""

import sys
import time

import jax
import numpy as np

from penchant.learning import chunks, training
from penchant.learning.chunks import Columns, Decisions, Shape
from penchant.methods.personal import Personal

LENGTH, OPTIONS, FEATURES = 100, 4, 5


def generated(kind: str, people: int) -> tuple[Decisions, dict[str, np.ndarray]]:
    """People whose tastes are linear in the options' features or, for the other kinds of answer, in the situation's."""
    rng, count, steps = np.random.default_rng(0), people * LENGTH, kind != "one"
    features = rng.standard_normal((count, 1 if steps else OPTIONS, FEATURES), np.float32)
    tastes = np.repeat(rng.normal(1, 1, (people, OPTIONS if steps else 1, FEATURES)), LENGTH, axis=0)
    utility, heads = (
        (features * tastes).sum(axis=2),
        np.zeros((count + 1, chunks.SITUATION + FEATURES * steps), np.float32),
    )
    heads[:-1, chunks.CHOSEN] = 0 if steps else (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)
    heads[-1, chunks.CHOSEN], heads[:-1, chunks.WEIGHT], heads[:, chunks.REWARD] = chunks.PADDING, 1, np.nan
    heads[:-1:LENGTH, [chunks.NEW_PERSON, chunks.NEW_EPISODE]] = 1
    options, answers = np.tile(np.arange(1.0, OPTIONS + 1), 1 if steps else count)[:, None], None
    if steps:
        heads[:-1, chunks.SITUATION :], noisy = features[:, 0], utility + rng.logistic(size=utility.shape)
        answers = np.append(noisy > 0 if kind == "several" else noisy / 3, np.nan).astype(np.float32)
    else:
        options = np.hstack([options, features.reshape(-1, FEATURES)])
    blocks = [Columns(FEATURES * own, 0, 0, 0, OPTIONS, False) for own in (steps, not steps)]
    shape = Shape(*blocks, 0, OPTIONS, True, False, steps, OPTIONS, kind)
    first, size = np.append(np.arange(count) * OPTIONS * (not steps), 0), np.append(np.full(count, OPTIONS), 0)
    options, knots = np.pad(options, ((0, 1), (0, 0))).astype(np.float32), np.linspace(-2, 2, 9, dtype=np.float32)
    fixed = {
        f"{name}.knots": np.tile(knots, (own, 1))
        for name, own in (("situation", blocks[0].measured), ("option", blocks[1].measured), ("directed", 0))
    }
    fixed["option.spreads"] = np.ones(blocks[1].measured, np.float32)
    return Decisions(
        shape, heads, options, first, size, np.arange(people) * LENGTH, np.full(people, LENGTH), answers
    ), fixed


def main(count: str = "200000") -> None:
    for kind in ("one", "several", "amounts"):
        decisions, fixed = generated(kind, int(count) // LENGTH)
        method, start = Personal.for_data(decisions, None), time.perf_counter()
        weights = method.fit(fixed, decisions, None, np.random.default_rng(0), lambda share: None)
        took, some = time.perf_counter() - start, decisions.of_people(np.arange(100))
        here = method.runner(weights).replay(some, None, lambda share: None)
        runner = method.runner(weights)
        runner.weights = jax.device_put(runner.weights, jax.devices("cpu")[0])
        gap = np.abs(here - runner.replay(some, None, lambda share: None)).max()
        budget = training.Budget.for_data(decisions)
        print(
            f"{kind}: {budget.steps} steps in {took:.1f} s on {jax.default_backend()}; furthest from the CPU {gap:.1e}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
