"""Training and replay on generated arrays, on whichever device JAX finds, and their agreement with the CPU.

python -m benchmarks.gpu [DECISIONS [one | several | amounts ...]]

For two CPU cores: JAX_PLATFORMS=cpu taskset -c 0,1 python -m benchmarks.gpu
"""

import sys
import time

import jax
import numpy as np

from penchant.learning import chunks
from penchant.learning.chunks import Chunk, Columns, Decisions, Shape
from penchant.learning.compiling import compiled
from penchant.learning.weights import Weights
from penchant.methods.personal import Personal
from penchant.progress import silent

LENGTH, OPTIONS, FEATURES, HELD_OUT = 100, 4, 5, 1000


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


def loss_of(method: Personal, weights: dict[str, np.ndarray], decisions: Decisions) -> float:
    def loss(weights: dict[str, jax.Array], *rows: jax.Array) -> jax.Array:
        state = {
            name: np.zeros((*shape, len(decisions.starts)), np.float32) for name, shape in method.state_shapes().items()
        }
        return method.losses(Weights(weights), state, Chunk.of_rows(*rows))[1].mean()

    return float(compiled(loss)(weights, *decisions.rows(decisions.starts + np.arange(LENGTH)[:, None])))


def main(count: str = "10000000", *kinds: str) -> None:
    """The fit is timed twice: with compiling, and with the compiled code at hand. On a CPU, once."""
    for kind in kinds or ("one", "several", "amounts"):
        everyone, fixed = generated(kind, int(count) // LENGTH + HELD_OUT)
        held, decisions = (everyone.of_people(own) for own in np.split(np.arange(len(everyone.starts)), [HELD_OUT]))
        method, times = Personal.for_data(decisions, None), []
        for _ in range(1 if jax.default_backend() == "cpu" else 2):
            start = time.perf_counter()
            weights = method.fit(fixed, decisions, None, np.random.default_rng(0), silent)
            times.append(time.perf_counter() - start)
        runner, some = method.runner(weights), decisions.of_people(np.arange(min(len(decisions.starts), 20_000)))
        for _ in range(2):
            start = time.perf_counter()
            runner.replay(some, None, silent)
        rate, loss = some.lengths.sum() / (time.perf_counter() - start), loss_of(method, weights, held)
        here, runner.weights = runner.replay(held, None, silent), jax.device_put(runner.weights, jax.devices("cpu")[0])
        print(
            f"{kind} on {jax.default_backend()}: fit {' then '.join(f'{each:.1f} s' for each in times)}; "
            f"held-out loss {loss:.4f}; replay {rate / 1e3:,.0f} k/s; "
            f"furthest from the CPU {np.abs(here - runner.replay(held, None, silent)).max():.1e}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
