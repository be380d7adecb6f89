"""Log-loss and calibration on ten sets of real decisions, beside every peer, on the same folds.

python -m benchmarks.accuracy [SET ...]
"""

import sys

import numpy as np
import polars as pl

import penchant
from benchmarks import datasets, held_out
from benchmarks.tables import geometric_mean, show
from penchant import scoring

UNTOUCHED_FOLD = 0
"""No score from this fold was looked at while the defaults were chosen."""


def losses_of(name: str) -> pl.DataFrame:
    """A row per scored decision, with each method's and each peer's log-loss."""
    table = datasets.load(name)
    log, key = penchant.read(table), datasets.decision_key(table)
    ours = {method: held_out.scores(name, method) for method in ("personal", "pooled")}
    rows = log.keys.with_columns(option=log.labels.gather(log.option[log.first + log.chosen])).filter(log.scorable)
    for peer, predicted in held_out.peers(name).items():
        loss = -pl.col("probability").clip(scoring.SMALLEST_PROBABILITY).log()
        rows = rows.join(predicted.select(*key, "option", loss.alias(peer)), on=[*key, "option"], maintain_order="left")
    return rows.with_columns(
        **{method: scores["log_loss"] for method, scores in ours.items()},
        **ours["personal"].select("seen", "top1", "confidence").to_dict(),
        fold=held_out.folds_of(table),
    )


def main(names: list[str]) -> None:
    rows, firsts = [], []
    for name in names:
        losses = losses_of(name)
        peers = {peer: losses[peer].mean() for peer in held_out.OFF_THE_SHELF + held_out.RIVALS if peer in losses}
        rival, shelf = (
            min(peers.keys() & set(kind), key=peers.get) for kind in (held_out.RIVALS, held_out.OFF_THE_SHELF)
        )
        personal, top1, confidence, person = (
            losses[column].to_numpy() for column in ("personal", "top1", "confidence", "person")
        )
        untouched = losses.filter(fold=UNTOUCHED_FOLD)
        rows.append(
            {"set": name, "personal": personal.mean(), "pooled": losses["pooled"].mean()}
            | {peer: peers.get(peer) for peer in held_out.OFF_THE_SHELF + held_out.RIVALS}
            | {
                "less the better rival": scoring.mean(personal - losses[rival].to_numpy(), person),
                "calibration": scoring.calibration_error(
                    scoring.Scores(personal, top1, top1, confidence), person
                ).value,
                "to rival": personal.mean() / peers[rival],
                "to shelf": personal.mean() / peers[shelf],
                "untouched": untouched["personal"].mean() / untouched[rival].mean(),
            }
        )
        firsts.append(losses.filter(seen=0).select(pl.col("personal") - pl.col("pooled")).to_series().to_numpy())
    show(rows, leave_out=("to shelf", "untouched"))
    print(f"\nRatio to the better rival, geometric mean: {geometric_mean(row['to rival'] for row in rows):.3f}")
    print(f"The same on the untouched fold alone: {geometric_mean(row['untouched'] for row in rows):.3f}")
    print(f"Ratio to the better off-the-shelf peer: {geometric_mean(row['to shelf'] for row in rows):.3f}")
    first = np.concatenate(firsts)
    print(f"A stranger's first decision, personal less pooled: {scoring.mean(first, np.arange(len(first)))}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(datasets.ALL))
