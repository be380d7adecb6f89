"""Returns of cloned policies, beside imitation's BC, plain resampling and a lookup table.

IMITATION_PYTHON=path/to/python python -m benchmarks.cloning [METHOD ...]

Results are kept in `results/clone-*`. Delete penchant's after a change to it.
"""

import sys
from functools import partial

import numpy as np
import polars as pl

import penchant
from benchmarks import demonstrations, tables
from benchmarks.demonstrations import OTHER_TASKS, TASKS, Greedy, Task
from benchmarks.held_out import kept
from benchmarks.peers import imitating
from penchant.worlds.tasks import Env


def recipe(name: str, log: pl.DataFrame, env: Env, seed: int) -> Greedy:
    policy = penchant.clone(log, env=env, recipe=name, seed=seed, progress=False)
    return lambda seen: policy.predict(seen, deterministic=True)[0]


METHODS = {
    "default": partial(recipe, "default"),
    "balanced": partial(recipe, "balanced"),
    "resampled": partial(recipe, "resampled"),
    "lookup": demonstrations.lookup,
    "imitation-numbers": partial(demonstrations.imitation, form="numbers"),
    "imitation-both": partial(demonstrations.imitation, form="both"),
}


def returns(task: Task, count: int, method: str) -> pl.DataFrame:
    def run() -> pl.DataFrame:
        policies = (METHODS[method](task.log(count, seed), task.make(seed), seed) for seed in range(task.seeds))
        scores = [task.score(policy, seed) for seed, policy in enumerate(policies)]
        return pl.DataFrame(scores, {"return": pl.Float64, "ended": pl.Float64}, orient="row")

    return kept(f"clone-{task.name}-{count}-{method}", run)


def row(task: Task, count: int, methods: list[str]) -> dict[str, str]:
    """imitation is shown with whichever form of the columns served it better."""
    results = {method: returns(task, count, method) for method in methods}
    if forms := [results.pop(method) for method in methods if method.startswith("imitation")]:
        results["imitation"] = max(forms, key=lambda scores: scores["return"].mean())
    cells = {"task": task.name, "demonstrations": str(count)}
    cells |= {method: f"{scores['return'].mean():.3g}" for method, scores in results.items()}
    if {"default", "imitation"} <= results.keys():
        gain = (results["default"]["return"] - results["imitation"]["return"]).to_numpy()
        cells["default less imitation"] = f"{gain.mean():.3g} ± {1.96 * gain.std(ddof=1) / np.sqrt(len(gain)):.2g}"
    if "default" in results and "taxi" in task.name.lower():
        cells["default"] += f" ({results['default']['ended'].mean():.1%} delivered)"
    return cells


if __name__ == "__main__":
    chosen = sys.argv[1:] or [name for name in METHODS if imitating.available() or "imitation" not in name]
    tables.show([row(task, count, chosen) for task in TASKS + OTHER_TASKS for count in task.demonstrations])
