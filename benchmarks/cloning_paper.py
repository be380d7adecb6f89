"""Figure 3 of the event-memory paper: HEMS-BC against cloning with no memory, over five seeds.

python -m benchmarks.cloning_paper [PICTURE]
"""

import sys
import time
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import penchant
from benchmarks.demonstrations import TASKS, Task
from benchmarks.held_out import kept
from benchmarks.tables import show
from penchant.cloning import recipes
from penchant.cloning.demonstrations import Demonstrations
from penchant.progress import silent

COUNTS, EPOCHS, SEEDS, STUDIED = (1, 2, 5, 10, 25, 100), (1, 3, 10, 30, 100, 300), range(5), 10
BALANCES = {"HEMS-BC": "actions", "HEMS-BC by observation": "observations", "no memory": None}


def run(task: Task, method: str, count: int, epochs: int, seed: int) -> dict:
    env, rng = task.make(seed), np.random.default_rng(seed)
    shown, start = Demonstrations.of(penchant.read(task.log(count, seed)), env), time.perf_counter()
    examples, sampled = recipes.paper_examples(shown, rng, BALANCES[method]), time.perf_counter()
    weights, trained = recipes.paper_learner(shown, examples, epochs, rng, silent), time.perf_counter()
    policy = penchant.Policy(shown.inputs, shown.outputs, weights, shown.binding)
    chances = policy.probabilities(dict(zip(policy.columns, shown.rows.T, strict=True)))
    return {"task": task.name, "method": method, "demonstrations": count, "epochs": epochs} | {
        "return": task.score(lambda seen: policy.predict(seen, deterministic=True)[0], seed)[0],
        "loss": -np.log(chances[np.arange(len(chances)), shown.action]).mean(),
        "ms an epoch": (trained - sampled) / epochs * 1e3,
        "ms in memory": (sampled - start) * 1e3,
    }


def main(picture: str = "docs/cloning.png") -> None:
    settings = sorted({*product(COUNTS, EPOCHS[-1:]), *product([STUDIED], EPOCHS)})
    jobs = product((TASKS[1], TASKS[0]), BALANCES, settings, SEEDS)
    runs = kept("cloning-paper", lambda: pl.DataFrame(run(task, name, *own, seed) for task, name, own, seed in jobs))
    times = pl.col("ms an epoch", "ms in memory").median()
    means = runs.group_by(runs.columns[:4], maintain_order=True).agg(pl.mean("return", "loss"), times)
    finished, studied = means.filter(epochs=EPOCHS[-1]), means.filter(demonstrations=STUDIED)
    panels = (
        (finished, "demonstrations", "return"),
        (studied, "epochs", "loss"),
        (finished, "demonstrations", "ms an epoch"),
    )
    figure, axes = plt.subplots(2, 3, figsize=(11, 6), layout="constrained")
    for plot, (task, (table, x, y)) in zip(
        axes.flat, product(runs["task"].unique(maintain_order=True), panels), strict=True
    ):
        for method, style in zip(BALANCES, ("o-", "s--", "^:"), strict=True):
            plot.plot(*table.filter(task=task, method=method).select(x, y), style, label=method)
        plot.set(title=task, xlabel=x, ylabel=y, xscale="log")
    axes[0, 0].legend()
    figure.savefig(picture, dpi=80)
    show(finished.to_dicts(), leave_out=["epochs"])


if __name__ == "__main__":
    main(*sys.argv[1:])
