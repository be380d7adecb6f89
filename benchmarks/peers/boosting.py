"""LightGBM, with and without hand-built history features.

Tree size and the number of rounds are chosen on a fifth of the training people, and the winner is
then refitted on all of them. Option rows use a softmax over each decision as the objective.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import lightgbm as lgb
import numpy as np
import polars as pl

from benchmarks.datasets import decision_key, feature_names

RATES = (1.0, 0.5, 0.2, 0.05)
LARGE = 100_000  # rows, beyond which larger trees do better and a faster rate costs little


def option_features(table: pl.DataFrame, history: bool) -> pl.DataFrame:
    key, names = decision_key(table), feature_names(table)
    centred = {name: pl.col(name) - pl.col(name).mean().over(key) for name in names}
    table = table.with_columns(**{f"{name}_centred": value for name, value in centred.items()})
    if history:
        picks, own = pl.col("chosen").cast(pl.Float64), ("person", "option")
        gaps = table.filter(pl.col("chosen") == 1).select(
            *key,
            pl.int_range(pl.len()).over("person").alias("seen"),
            *(_earlier_mean(pl.col(f"{name}_centred")).over("person").alias(f"{name}_taste") for name in names),
        )
        table = table.join(gaps, on=key, how="left", maintain_order="left").with_columns(
            *(_earlier_decayed(picks, rate).over(own).alias(f"share_{rate}") for rate in RATES),
            _earlier_mean(picks).over(own).alias("share"),
            *((pl.col(f"{name}_taste") * pl.col(f"{name}_centred")).alias(f"{name}_match") for name in names),
        )
        table = table.with_columns(match=pl.sum_horizontal(_standardised_matches(names)))
    return table.drop(*key, "chosen")


def _standardised_matches(names: list[str]) -> list[pl.Expr]:
    return [pl.col(f"{name}_match") / (pl.col(f"{name}_centred").var() + 1e-9) for name in names]


def step_features(table: pl.DataFrame, actions: list[str], history: bool) -> pl.DataFrame:
    columns: list[pl.Expr] = [pl.col(feature_names(table)), pl.col("step")]
    if history:
        episode = ("person", "episode")
        columns.append(pl.int_range(pl.len()).over("person").alias("seen"))
        for action in actions:
            taken = pl.col("action") == action
            picks, reward = taken.cast(pl.Float64), pl.when(taken).then(pl.col("reward").cast(pl.Float64))
            columns += [_earlier_decayed(picks, r).over(episode).alias(f"{action}_share_{r}") for r in RATES]
            columns += [_earlier_decayed(reward, r).over(episode).alias(f"{action}_reward_{r}") for r in RATES[:3]]
            columns.append(_earlier_mean(picks).over("person").alias(f"{action}_share"))
    return table.select(columns)


def _earlier_decayed(value: pl.Expr, rate: float) -> pl.Expr:
    return value.ewm_mean(alpha=rate, ignore_nulls=True).forward_fill().shift(1)


def _earlier_mean(value: pl.Expr) -> pl.Expr:
    return (value.cum_sum() / value.cum_count()).shift(1)


def decision_starts(table: pl.DataFrame) -> np.ndarray:
    return np.flatnonzero(table.select(pl.struct(decision_key(table)).is_first_distinct()).to_series())


def softmax_within(scores: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sizes = np.diff(starts, append=len(scores))
    odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
    return odds / np.repeat(np.add.reduceat(odds, starts), sizes)


@dataclass
class Boosting:
    history: bool
    actions: list[str]
    levels: dict[str, list[str]]
    booster: Any = None

    @classmethod
    def fit(cls, table: pl.DataFrame, history: bool) -> "Boosting":
        text = [name for name, kind in table.schema.items() if kind == pl.String]
        levels = {name: table[name].unique().sort().to_list() for name in text}
        model = cls(history, levels.pop("action", []), levels)
        people = np.random.default_rng(0).permutation(table["person"].unique().sort().to_numpy())
        held = pl.col("person").is_in(people[::5].tolist())
        sizes, rate = ((31, 127), 0.1) if table.height > LARGE else ((6, 31), 0.05)
        trials = [model._train(table.filter(~held), leaves, rate, 3000, table.filter(held)) for leaves in sizes]
        best = int(np.argmin([min(trial.best_score["valid_0"].values()) for trial in trials]))
        model.booster = model._train(table, sizes[best], rate, int(1.1 * trials[best].best_iteration) + 1)
        return model

    def predict(self, table: pl.DataFrame) -> pl.DataFrame:
        scores = self.booster.predict(self._features(table).to_numpy())
        if not self.actions:
            chances = softmax_within(scores, decision_starts(table))
            return table.select(*decision_key(table), "option", probability=chances)
        rows = table.select(decision_key(table)).join(
            pl.DataFrame({"option": self.actions}), how="cross", maintain_order="left_right"
        )
        return rows.with_columns(probability=scores.ravel())

    def _features(self, table: pl.DataFrame) -> pl.DataFrame:
        built = (
            step_features(table, self.actions, self.history) if self.actions else option_features(table, self.history)
        )
        codes = (pl.col(name).cast(pl.Enum(levels), strict=False).to_physical() for name, levels in self.levels.items())
        return built.with_columns(codes).cast(pl.Float32)

    def _dataset(self, table: pl.DataFrame) -> lgb.Dataset:
        features = self._features(table)
        label = table["action"].cast(pl.Enum(self.actions)).to_physical() if self.actions else table["chosen"]
        text = [features.columns.index(name) for name in self.levels]
        return lgb.Dataset(features.to_numpy(), label.to_numpy(), categorical_feature=text)

    def _train(
        self, table: pl.DataFrame, leaves: int, rate: float, rounds: int, held: pl.DataFrame | None = None
    ) -> lgb.Booster:
        settings: dict[str, Any] = {
            "num_leaves": leaves, "learning_rate": rate, "feature_fraction": 0.6, "lambda_l2": 5.0,
            "min_data_in_leaf": 20, "verbose": -1, "seed": 0, "deterministic": True, "force_row_wise": True,
        }  # fmt: skip
        if self.actions:
            settings |= {"objective": "multiclass", "num_class": len(self.actions)}
        else:
            settings |= {"objective": _softmax_objective(table), "metric": "None"}
        train = self._dataset(table)
        if held is None:
            return lgb.train(settings, train, rounds)
        return lgb.train(
            settings, train, rounds, valid_sets=[self._dataset(held).set_reference(train)],
            feval=None if self.actions else _softmax_loss(held),
            callbacks=[lgb.early_stopping(round(2.5 / rate), verbose=False)],
        )  # fmt: skip


def _softmax_objective(table: pl.DataFrame) -> Callable[..., Any]:
    starts, chosen = decision_starts(table), table["chosen"].to_numpy()

    def objective(scores: np.ndarray, _: lgb.Dataset) -> tuple[np.ndarray, np.ndarray]:
        chances = softmax_within(scores, starts)
        return chances - chosen, chances * (1 - chances)

    return objective


def _softmax_loss(table: pl.DataFrame) -> Callable[..., Any]:
    starts, chosen = decision_starts(table), table["chosen"].to_numpy() == 1
    return lambda scores, _: ("log_loss", -np.log(softmax_within(scores, starts)[chosen]).mean(), False)
