"""Held-out predictions on the real sets. They take long, so they are kept between runs.

Delete `results/ours-*` after a change to penchant. Run as a program, this fits the peers:

python -m benchmarks.held_out [SET ...]
"""

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import polars as pl

import penchant
from benchmarks import datasets
from penchant.scoring import deal_folds

RESULTS = Path(__file__).parent / "results"
FOLDS, SEED = 4, 0
OFF_THE_SHELF, RIVALS = ("lightgbm", "xlogit"), ("lightgbm-history", "xlogit-conditioned")


def kept(name: str, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """A table from `results/`, made first if it is not there. Delete the folder to start afresh."""
    path = RESULTS / f"{name}.parquet"
    if not path.exists():
        RESULTS.mkdir(exist_ok=True)
        make().write_parquet(draft := path.with_suffix(".part"))
        draft.replace(path)
    return pl.read_parquet(path)


def folds_of(table: pl.DataFrame) -> pl.Expr:
    """The folds that `penchant evaluate` deals."""
    people = table["person"].unique().sort()
    return pl.col("person").replace_strict(people, deal_folds(len(people), FOLDS, SEED))


def scores(name: str, method: str) -> pl.DataFrame:
    """One of penchant's methods on each scored decision, in the log's order."""

    def evaluated() -> pl.DataFrame:
        result = penchant.evaluate(datasets.path_of(name), [method], folds=FOLDS, seed=SEED, progress=False)
        return pl.DataFrame(asdict(result.scores[method]) | {"person": result.person, "seen": result.seen})

    return kept(f"ours-{name}-{method.replace(':', '-')}", evaluated)


def peers(name: str) -> dict[str, pl.DataFrame]:
    table = datasets.load(name)
    fold, parts = folds_of(table), []
    for held in range(FOLDS):
        train, test = table.filter(fold != held), table.filter(fold == held)
        parts.append(kept(f"peers-{name}-{held}", lambda train=train, test=test: _predictions(train, test)))
    return {peer: rows.drop("peer") for (peer,), rows in pl.concat(parts).partition_by("peer", as_dict=True).items()}


def _predictions(train: pl.DataFrame, test: pl.DataFrame) -> pl.DataFrame:
    from benchmarks.peers import mixed_logit
    from benchmarks.peers.boosting import Boosting

    tables = {
        "lightgbm": Boosting.fit(train, history=False).predict(test),
        "lightgbm-history": Boosting.fit(train, history=True).predict(test),
    }
    if "chosen" in train.columns:
        fitted = mixed_logit.fit(train)
        tables |= {"xlogit": fitted.predict(test), "xlogit-conditioned": fitted.predict_conditioned(test)}
    return pl.concat(rows.with_columns(peer=pl.lit(peer)) for peer, rows in tables.items())


if __name__ == "__main__":
    for name in sys.argv[1:] or datasets.ALL:
        print(name, list(peers(name)), flush=True)
