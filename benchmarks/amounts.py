"""Continuous actions, beside their peers.

python -m benchmarks.amounts following
IMITATION_PYTHON=path/to/python python -m benchmarks.amounts pendulum
"""

import sys

import lightgbm
import numpy as np
import polars as pl

import penchant
from benchmarks import datasets, demonstrations
from benchmarks.cloning import recipe
from benchmarks.held_out import FOLDS, folds_of
from benchmarks.tables import show
from penchant import scoring
from penchant.worlds import experts

LAGS, FEATURES = 6, ("gap", "speed", "relative_speed", "leader_speed")


def with_recent_actions(table: pl.DataFrame) -> pl.DataFrame:
    """The last few actions and their differences, and each feature's last few changes."""
    action, lags = pl.col("action"), range(1, LAGS + 1)
    columns = [action.shift(lag).alias(f"action {lag} ago") for lag in lags]
    columns += [action.diff().shift(lag).alias(f"change {lag} ago") for lag in lags]
    columns += [action.diff().diff().shift(lag).alias(f"bend {lag} ago") for lag in lags[:3]]
    columns += [pl.col(name).diff().shift(lag).alias(f"{name} change {lag}") for name in FEATURES for lag in range(3)]
    return table.with_columns(column.over("person") for column in columns)


def boosted(table: pl.DataFrame) -> np.ndarray:
    """Squared errors. It learns the change from the last action, which serves it better than the action itself."""
    inputs, fold = table[:, 4:].to_numpy(), table.select(folds_of(table)).to_series().to_numpy()
    target, errors = (table["action"] - table["action 1 ago"].fill_null(0)).to_numpy(), np.empty(len(table))
    settings = {"learning_rate": 0.05, "num_leaves": 31, "feature_fraction": 0.8, "verbosity": -1}
    for held in range(FOLDS):
        checks = (fold != held) & (table["person"].to_numpy() % 8 == 0)
        data = lightgbm.Dataset(inputs[learned := (fold != held) & ~checks], target[learned])
        valid, stop = data.create_valid(inputs[checks], target[checks]), lightgbm.early_stopping(50, verbose=False)
        model = lightgbm.train(settings, data, 3000, [valid], callbacks=[stop])
        errors[fold == held] = (model.predict(inputs[fold == held]) - target[fold == held]) ** 2
    return errors


def following() -> None:
    table = datasets.load("car_following").sort("person", "step")
    recent, people = with_recent_actions(table), table["person"].to_numpy()
    scores = penchant.evaluate(table, ["personal", "embedding", "pooled"]).scores
    scores["pooled, with recent actions"] = penchant.evaluate(recent, "pooled").scores["pooled"]
    errors = {name: own.squared_error for name, own in scores.items()} | {
        "LightGBM, with recent actions": boosted(recent)
    }
    rows = []
    for name, own in errors.items():
        row = {
            "method": name,
            "squared error": own.mean(),
            "less personal": f"{scoring.mean(own - errors['personal'], people):+.4f}",
        }
        if name in scores:
            row |= {
                "log-density": f"{scoring.mean(-scores[name].log_loss, people):.2f}",
                "90% coverage": f"{scores[name].coverage.mean():.1%}",
            }
        rows.append(row)
    show(rows, digits=4)


def pendulum() -> None:
    task, rows = demonstrations.Task("Pendulum", "Pendulum-v1", (3, 10, 30), 8, plays=10), []
    methods = {
        "expert": lambda log, env, seed: experts.expert_for(env),
        "penchant": lambda *given: recipe("default", *given),
        "imitation": lambda *given: demonstrations.imitation(*given, form="numbers"),
    }
    for count in task.demonstrations:
        returns = {
            name: np.array(
                [task.score(make(task.log(count, seed), task.make(seed), seed), seed)[0] for seed in range(task.seeds)]
            )
            for name, make in methods.items()
        }
        gain = scoring.mean(returns["penchant"] - returns["imitation"], np.arange(task.seeds))
        rows.append(
            {"episodes": count} | {name: own.mean() for name, own in returns.items()} | {"difference": f"{gain:+.0f}"}
        )
    show(rows, digits=0)


if __name__ == "__main__":
    {"following": following, "pendulum": pendulum}[sys.argv[1]]()
