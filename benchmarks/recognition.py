"""Which of 32 StarCraft players played an unseen game, beside logistic regression on action frequencies.

python -m benchmarks.recognition REPLAY_FOLDER [FOLD ...]
"""

import sys
from functools import partial

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import penchant
from benchmarks.held_out import RESULTS, kept
from benchmarks.tables import show
from penchant import scoring

FOLDS, SPANS = 4, {"a whole game": 10**6, "the first two minutes": 120}


def parts(folder: str, fold: int) -> tuple[pl.DataFrame, pl.DataFrame, penchant.Model]:
    """Known games, unseen ones with a new id for each side, and a model of the known."""
    games = kept("starcraft-games", lambda: penchant.convert(folder))
    known, unseen = (games.filter((pl.col("episode") % FOLDS == fold) == held) for held in (False, True))
    if not (path := RESULTS / f"ours-recognition-{fold}.penchant").exists():
        penchant.fit(known, progress=False).save(path)
    unseen = unseen.filter(pl.col("person").is_in(known["person"].implode()))
    return known, unseen.with_columns(person=1000 * pl.col("episode") + pl.col("person")), penchant.load(path)


def by_frequencies(known: pl.DataFrame, unseen: pl.DataFrame) -> np.ndarray:
    actions = known["action"].explode(empty_as_null=False).unique().sort().to_list()

    def frequencies(games: pl.DataFrame) -> pl.DataFrame:
        rates = (pl.col("action").list.contains(action).mean().sqrt().alias(action) for action in actions)
        return games.group_by("person", "episode").agg(rates).sort("person", "episode")

    train, test = frequencies(known), frequencies(unseen)
    # Three copies let every player appear in every fold of the search for a penalty.
    train = pl.concat([train, *[train.filter(pl.len().over("person") < 3)] * 2])
    search = LogisticRegressionCV(Cs=8, cv=3, max_iter=2000)
    classifier = make_pipeline(StandardScaler(), search).fit(train.select(actions), train["person"])
    return classifier.predict(test.select(actions))


def guesses(folder: str, fold: int, seconds: int) -> pl.DataFrame:
    known, unseen, model = parts(folder, fold)
    unseen = unseen.filter(pl.col("step") < seconds)
    best = penchant.recognise(model, known, unseen, top=1, progress=False).filter(rank=1)
    return best.with_columns(peer=by_frequencies(known.filter(pl.col("step") < seconds), unseen))


def main(folder: str, *folds: str) -> None:
    rows = []
    for span, seconds in SPANS.items():
        table = pl.concat(
            kept(f"ours-recognition-{fold}-{seconds}", partial(guesses, folder, int(fold), seconds))
            for fold in folds or range(1, FOLDS)
        )
        player = table["person"].to_numpy() % 1000
        ours, peer = (1.0 * (table[column].fill_null(-1).to_numpy() == player) for column in ("candidate", "peer"))
        rows.append(
            {"from": span, "games": len(player), "penchant": ours.mean(), "logistic regression": peer.mean()}
            | {"difference": scoring.mean(ours - peer, player), "its stated probability": table["probability"].mean()}
        )
    show(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
