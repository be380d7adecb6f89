"""LightGBM with history, where several actions may share a step: one classifier for each action, stopped early."""

import lightgbm
import numpy as np
import polars as pl
from scipy.signal import lfilter

from penchant.log.log import Log

SHARED_RATES, OWN_RATES = (1.0, 0.3, 0.05), (0.6, 0.15, 0.02, 0.005, 0.001)
SETTINGS = {"objective": "binary", "learning_rate": 0.1, "num_leaves": 31, "min_data_in_leaf": 100, "max_bin": 63}
SETTINGS |= {"feature_fraction": 0.5, "lambda_l2": 10, "verbosity": -1, "force_col_wise": True, "num_threads": 1}


def features(log: Log) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What every action's classifier reads, what each reads of its own action, and the answers."""
    answers = log.answers.reshape(len(log), -1)
    people = np.split(answers, np.flatnonzero(log.new_person)[1:])

    def trace(rate: float) -> np.ndarray:
        def before(values: np.ndarray) -> np.ndarray:
            return lfilter([0, rate], [1, rate - 1], values, axis=0)

        return np.vstack([before(own) / (before(np.ones((len(own), 1))) + 1e-9) for own in people], dtype=np.float32)

    now = np.arange(len(log))[:, None]
    last = np.maximum.accumulate(np.where(np.roll(answers, 1, axis=0) + log.new_person[:, None] > 0, now, 0), axis=0)
    races = {"Protoss": 0, "Terran": 1, "Zerg": 2}
    observed = pl.DataFrame(log.features).with_columns(pl.col(pl.String).replace_strict(races)).to_numpy()
    shared = np.column_stack([observed, log.seen, *map(trace, SHARED_RATES)]).astype(np.float32)
    return shared, np.stack([*map(trace, OWN_RATES), (now - last).astype(np.float32)], axis=2), answers


def predicted(learned: Log, checks: Log, scored: Log) -> np.ndarray:
    sets, chances = [features(log) for log in (learned, checks, scored)], []
    for action in range(len(scored.labels)):
        first, second, third = (
            (np.hstack([shared, own[:, action]]), done[:, action].copy()) for shared, own, done in sets
        )
        data, stop = lightgbm.Dataset(*first), lightgbm.early_stopping(15, verbose=False)
        model = lightgbm.train(SETTINGS, data, 500, [data.create_valid(*second)], callbacks=[stop])
        chances.append(model.predict(third[0]).clip(1e-6, 1 - 1e-6))
    return np.column_stack(chances)
