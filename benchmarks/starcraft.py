"""The StarCraft study of the personalised-embeddings paper: its figures 6 and 7.

python -m benchmarks.starcraft REPLAY_FOLDER [PICTURE]

A quarter of the players are held out, and no game of theirs is learned from, on either side. Results are kept in
`results/starcraft-*`.
"""

import sys
import time
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

import penchant
from benchmarks.held_out import kept
from benchmarks.peers import boosting_several
from benchmarks.tables import show
from benchmarks.workers import on_all_cores
from penchant import scoring
from penchant.formats.starcraft.classes import CONTROLS
from penchant.methods.catalogue import choices
from penchant.methods.fitting import fitted, forecasting
from penchant.progress import silent

METHODS = ("personal", "lightgbm-history", "embedding:pairwise", "embedding-lstm", "embedding", "lstm", "pooled")
FOLD, FOLDS, BANDS = 0, 4, 10


@cache
def parts(folder: str) -> tuple[penchant.Log, penchant.Log, penchant.Log, penchant.Log]:
    """All that is learned from; that, divided for methods with settings to choose; and what is scored."""
    log = penchant.read(kept("starcraft-games", lambda: penchant.convert(folder)), outcome="outcome")
    held, game = (scoring.deal_folds(len(log.people), FOLDS, 0) == FOLD)[log.person], log.keys["episode"].to_numpy()
    learned = ~np.isin(game, game[held])
    checks = np.isin(log.person, np.unique(log.person[learned])[::8])
    return log.take(learned), log.take(learned & ~checks), log.take(learned & checks), log.take(held)


def losses(log: penchant.Log, chances: np.ndarray) -> dict[str, np.ndarray]:
    chances, answers = chances.reshape(len(log), -1), log.answers.reshape(len(log), -1)
    each = -np.log(np.where(answers > 0, chances, 1 - chances))
    return {"all": each.mean(axis=1), "commands": each[:, ~log.labels.is_in(CONTROLS).to_numpy()].mean(axis=1)}


def run(folder: str, method: str) -> pl.DataFrame:
    everyone, most, checks, scored = parts(folder)
    start = time.perf_counter()
    if method == "lightgbm-history":
        return pl.DataFrame(losses(scored, boosting_several.predicted(most, checks, scored))).with_columns(
            seconds=time.perf_counter() - start
        )
    choice, tuned = choices([method], {})[0][method], method.startswith("embedding")
    model = fitted(most if tuned else everyone, choice, 0, silent, checks if tuned else None)
    columns = losses(scored, model.replay(scored, None, silent)[0]) | {"seconds": time.perf_counter() - start}
    if method == "personal":
        held = replace(model, method=replace(model.method, holds_prior=True))
        columns |= {f"prior {name}": own for name, own in losses(scored, held.replay(scored, None, silent)[0]).items()}
    if method in ("personal", "embedding", "pooled"):
        for name, recurrent in (("feed-forward", False), ("LSTM", True)):
            forecaster = forecasting(model, everyone, 0, silent, recurrent=recurrent)
            columns[f"win {name}"] = forecaster.forecasts(scored, None, silent)
    return pl.DataFrame(columns)


def results(folder: str, method: str) -> pl.DataFrame:
    return kept(f"starcraft-{FOLD}-{method.replace(':', '+')}", partial(run, folder, method))


def main(folder: str, picture: str = "docs/starcraft.png") -> None:
    import matplotlib.pyplot as plt

    scored = parts(folder)[3]
    tables = dict(zip(METHODS, on_all_cores(partial(results, folder), METHODS), strict=True))
    ours, pooled = tables["personal"], tables["pooled"]
    tables["personal, belief at its prior"] = ours.select(all="prior all", commands="prior commands")
    progress = scored.keys.select(pl.col("step") / pl.len().over("person", "episode")).to_series().to_numpy()
    early, band = progress < 0.2, (progress * BANDS).astype(int)

    def gap(own: pl.Series, other: pl.Series, where: np.ndarray | slice = slice(None)) -> str:
        return f"{scoring.mean((own - other).to_numpy()[where], scored.person[where]):+.4f}"

    def by_band(values: np.ndarray) -> np.ndarray:
        return np.bincount(band, values) / np.bincount(band)

    show(
        [
            {"method": name, "loss": f"{own['all'].mean():.4f}"}
            | {
                f"{part} against pooled": f"{own[part].mean() / pooled[part].mean() - 1:+.1%}"
                for part in ("all", "commands")
            }
            | {"less personal": gap(own["all"], ours["all"]), "in the first fifth": gap(own["all"], ours["all"], early)}
            | {"seconds": round(own["seconds"][0]) if "seconds" in own else None}
            for name, own in tables.items()
        ]
    )
    figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.5), layout="constrained")
    middles, rows, plain = (np.arange(BANDS) + 0.5) * 100 / BANDS, [], {}
    for name, own in tables.items():
        left.plot(middles, 100 * (by_band(own["all"].to_numpy()) / by_band(pooled["all"].to_numpy()) - 1), label=name)
    for method, reads in (
        ("pooled", "no embedding"),
        ("embedding", "the paper's embedding"),
        ("personal", "the belief"),
    ):
        for network, style in (("feed-forward", "-"), ("LSTM", "--")):
            chance = tables[method][f"win {network}"].to_numpy()
            loss = pl.Series(-np.log(np.where(scored.outcome > 0, chance, 1 - chance)))
            right.plot(middles, by_band(loss.to_numpy()), style, label=f"{network}, {reads}")
            right_side = ((chance > 0.5) == scored.outcome).mean()
            rows.append(
                {"value network": network, "reads": reads, "log-loss": loss.mean(), "right": right_side}
                | {"less no embedding": gap(loss, plain.setdefault(network, loss))}
            )
    show(rows)
    left.set(xlabel="% of the game", ylabel="% loss against pooled", title="Actions")
    right.set(xlabel="% of the game", ylabel="log-loss", title="Who will win")
    left.legend(fontsize=8, ncols=2)
    right.legend(fontsize=8)
    figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    main(*sys.argv[1:])
