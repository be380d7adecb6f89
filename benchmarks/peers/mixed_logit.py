"""xlogit's mixed logit: every identified attribute random normal, with 500 draws.

Run as a program, it fits one file, which is what the speed benchmark times.
"""

import sys
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import log_softmax, softmax
from scipy.stats import qmc
from xlogit import MixedLogit

from benchmarks.datasets import decision_key, feature_names

DRAWS = 500
CONDITIONING_DRAWS = 8192


def attributes(table: pl.DataFrame) -> dict[str, pl.Expr]:
    """The features, and a constant per named option, less those that choices cannot identify."""
    candidates = {name: pl.col(name).cast(pl.Float64) for name in feature_names(table)}
    named = [option for option in table["option"].unique().sort() if not option.isdigit()]
    candidates |= {f"is_{option}": (pl.col("option") == option).cast(pl.Float64) for option in named}
    candidates = {name: x - x.mean().over(decision_key(table)) for name, x in candidates.items()}
    centred = table.select(**candidates)
    kept: list[str] = []
    for name in candidates:
        if np.linalg.matrix_rank(centred.select(*kept, name).to_numpy(), tol=1e-6) > len(kept):
            kept.append(name)
    # xlogit overflows on raw prices, so each attribute is put in units of its typical size and capped.
    sizes = {name: centred[name].abs().filter(centred[name].abs() > 1e-9).median() for name in kept}
    return {name: (candidates[name] / size).clip(-10, 10) for name, size in sizes.items()}


def balanced(table: pl.DataFrame, columns: dict[str, pl.Expr]) -> pl.DataFrame:
    """xlogit needs every option in every decision, with absent ones marked unavailable."""
    key = decision_key(table)
    decisions = table.select(key).unique(maintain_order=True).with_row_index("id")
    grid = decisions.join(table.select(pl.col("option").unique().sort()), how="cross", maintain_order="left_right")
    rows = table.select(*key, "option", "chosen", offered=1, **columns)
    return grid.join(rows, on=[*key, "option"], how="left", maintain_order="left").fill_null(0)


@dataclass
class Fitted:
    model: MixedLogit
    columns: dict[str, pl.Expr]

    def predict(self, table: pl.DataFrame) -> pl.DataFrame:
        """Through xlogit's own `predict`, which knows nothing of the person."""
        grid = balanced(table, self.columns)
        _, chances = self.model.predict(**_arguments(grid, self.columns), return_proba=True)
        return _table(grid, chances.ravel())

    def predict_conditioned(self, table: pl.DataFrame) -> pl.DataFrame:
        """Weigh draws from the fitted population by the person's earlier choices."""
        grid, count = balanced(table, self.columns), len(self.columns)
        normal = qmc.MultivariateNormalQMC(np.zeros(count), seed=0).random(CONDITIONING_DRAWS)
        tastes = self.model.coeff_[:count] + normal * self.model.coeff_[count:]
        chances = []
        for rows in grid.partition_by("person", maintain_order=True):
            shape = (rows["id"].n_unique(), -1)
            utility = rows.select(list(self.columns)).to_numpy() @ tastes.T
            utility[rows["offered"].to_numpy() == 0] = -1e9
            log_chance = log_softmax(utility.reshape(*shape, len(tastes)), axis=1)
            evidence = log_chance[rows["chosen"].to_numpy().reshape(shape) == 1]
            weights = softmax(np.cumsum(evidence, axis=0) - evidence, axis=1)
            chances.append(np.einsum("tjd,td->tj", np.exp(log_chance), weights).ravel())
        return _table(grid, np.concatenate(chances))


def fit(table: pl.DataFrame) -> Fitted:
    """Fit with xlogit's default optimiser, and let its other one finish where that stalls."""
    columns, start = attributes(table), None
    grid = balanced(table, columns)
    for optimiser in ("BFGS", "L-BFGS-B"):
        model = MixedLogit()
        model.fit(
            **_arguments(grid, columns), y=grid["chosen"].to_numpy(), randvars=dict.fromkeys(columns, "n"),
            optim_method=optimiser, init_coeff=start, skip_std_errs=True,
        )  # fmt: skip
        if model.convergence:
            return Fitted(model, columns)
        start = model.coeff_
    raise RuntimeError(f"xlogit did not converge: {model.estimation_message}")


def _arguments(grid: pl.DataFrame, columns: dict[str, pl.Expr]) -> dict[str, object]:
    return {
        "X": grid.select(list(columns)).to_numpy(), "varnames": list(columns), "alts": grid["option"].to_numpy(),
        "ids": grid["id"].to_numpy(), "panels": grid["person"].to_numpy(), "avail": grid["offered"].to_numpy(),
        "n_draws": DRAWS, "random_state": 0, "verbose": 0,
    }  # fmt: skip


def _table(grid: pl.DataFrame, chances: np.ndarray) -> pl.DataFrame:
    return grid.with_columns(probability=chances).filter(offered=1).select(*decision_key(grid), "option", "probability")


if __name__ == "__main__":
    fit(pl.read_parquet(sys.argv[1]))
