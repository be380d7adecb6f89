"""Every method on the ten sets of real decisions, in the scored form, on the same folds.

python -m benchmarks.methods [SET ...]
"""

import sys
from itertools import product

import numpy as np

from benchmarks import datasets, held_out
from benchmarks.tables import show
from benchmarks.workers import on_all_cores
from penchant import scoring
from penchant.methods.catalogue import METHODS


def run(job: tuple[str, str]) -> None:
    held_out.scores(*job)


def main(names: list[str]) -> None:
    list(on_all_cores(run, product(names, METHODS)))
    rows = []
    for name in names:
        losses = {method: held_out.scores(name, method)["log_loss"].to_numpy() for method in METHODS}
        means = {method: loss.mean() for method, loss in losses.items()}
        best = min(means.keys() - {"personal"}, key=means.get)
        gap = scoring.mean(losses["personal"] - losses[best], held_out.scores(name, best)["person"].to_numpy())
        rows.append({"set": name} | means | {"personal less the best other": gap})
    show([*rows, {"set": "mean"} | {method: np.mean([row[method] for row in rows]) for method in METHODS}])


if __name__ == "__main__":
    main(sys.argv[1:] or list(datasets.ALL))
