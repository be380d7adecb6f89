"""The scheduling study of the personalised-embeddings paper: its figures 3 to 5, with `personal` beside it.

    python -m benchmarks.scheduling [--quick]

Each finished fit is kept in `results/`, so a run that is stopped goes on from where it was.
"""

import sys
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

import penchant
from benchmarks import held_out, scheduling_report
from benchmarks.workers import on_all_cores
from penchant import scoring
from penchant.analysis.holding_out import scores_of
from penchant.methods.catalogue import METHODS
from penchant.progress import silent
from penchant.worlds.scheduling import rule_scores

PAPER = [name for name in METHODS if name != "personal"]
STRANGERS, VALIDATORS = 300, 60
TRAINING, VALIDATION, TEST = 1000, 2000, 3000
"""The first world seed of each kind of log. None was used while the defaults were chosen."""


class Job(NamedTuple):
    """Fits that share compiled code."""

    variant: str
    method: str
    sizes: tuple[int, ...]
    seeds: int


def jobs(quick: bool) -> list[Job]:
    def methods(*forms: str) -> list[str]:
        return ["personal", *(f"{name}:{form}" for form, name in product(forms, PAPER))]

    if quick:
        return [Job("masked", method, (3, 15, 150), 1) for method in methods("pairwise", "standard")]
    sizes = (3, 9, 15, 150, 1500)
    return [
        *(Job("masked", method, sizes, 5) for method in methods("pairwise", "standard")),
        *(Job("masked", f"{name}:scored", sizes[:-1], 5) for name in PAPER),
        *(
            Job(variant, method, (150,), 1)
            for variant, method in product(("blended", "switching"), methods("pairwise", "standard", "scored"))
        ),
        *(Job("unmasked", method, sizes, 5) for method in methods("pairwise", "standard")),
    ]


@cache
def world(variant: str, people: int, seed: int) -> penchant.Log:
    return penchant.read(penchant.simulate(people=people, variant=variant, seed=seed))


def figures(scores: scoring.Scores, variant: str, seed: int) -> dict[str, float]:
    """Over the decisions with two or more feasible tasks. A seed gives the same schedules masked and unmasked."""
    unforced = scores.take(world(variant.removeprefix("un"), STRANGERS, TEST + seed).scorable)
    return {measure: getattr(unforced, measure).mean() for measure in ("top1", "top3", "log_loss")}


def oracle(seed: int) -> dict[str, float]:
    """It knows the three rules, and gives a vote to each that has fitted this person so far."""
    log = world("masked", STRANGERS, TEST + seed)
    scores = rule_scores({name: values.to_numpy() for name, values in log.features.items()})
    best = scores == np.repeat(np.maximum.reduceat(scores, log.first), log.size, axis=0)
    wrong = ~best[log.first + log.chosen]
    misses = np.cumsum(wrong, axis=0) - wrong
    possible = misses == misses[log.new_person][log.person]
    chances = (best * np.repeat(possible / possible.sum(axis=1, keepdims=True), log.size, axis=0)).sum(axis=1)
    return figures(scoring.score(chances, np.append(log.first, len(chances)), log.chosen), "masked", seed)


def run(job: Job) -> pl.DataFrame:
    def one(size: int, seed: int) -> pl.DataFrame:
        validation = world(job.variant, VALIDATORS, VALIDATION + seed)
        model = penchant.fit(
            world(job.variant, size, TRAINING + seed), job.method, seed=seed, validation=validation, progress=False
        )
        scores = scores_of(model, world(job.variant, STRANGERS, TEST + seed), silent)
        name, _, form = job.method.partition(":")
        keys = {"variant": job.variant, "method": name, "form": form or "scored", "size": size, "seed": seed}
        return pl.DataFrame([keys | figures(scores, job.variant, seed)])

    name = f"scheduling-{job.variant}-{job.method.replace(':', '-')}"
    results = [
        held_out.kept(f"{name}-{size}-{seed}", lambda size=size, seed=seed: one(size, seed))
        for size, seed in product(job.sizes, range(job.seeds))
    ]
    print(f"{job.variant} {job.method}: done", file=sys.stderr, flush=True)
    return pl.concat(results)


if __name__ == "__main__":
    results = pl.concat(on_all_cores(run, jobs(quick="--quick" in sys.argv)))
    ceiling = np.mean([oracle(seed)["top1"] for seed in results["seed"].unique()])
    scheduling_report.write(results, ceiling, held_out.RESULTS)
