"""Steering back to the demonstrations in a continuous space, where each step is nearly linear in the last.

Observations are imagined far from any that was shown. Each is labelled by a linear-quadratic regulator that tracks the
nearest demonstrated step, in dynamics fitted to the demonstrations alone.
"""

import numpy as np

MOST_COLUMNS, MOST_STEPS, IMAGINED = 32, 2000, 4000
MOST_UNEXPLAINED, STEPS_PER_TERM = 0.01, 5
NEAR, FAR = 1.0, 30.0
"""In standard deviations: how far from the demonstrations observations are imagined."""
URGENCY, HORIZON = 0.1, 500
"""The cost of straying, against that of a correction."""


def corrections(
    rows: np.ndarray, action: np.ndarray, goes_on: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Imagined observations and their actions. There are none unless a linear model foretells nearly every change."""
    centre, scale, (taken, action) = rows.mean(axis=0), rows.std(axis=0), np.unique(action, return_inverse=True)
    columns, nothing = rows.shape[1], (rows[:0], taken[:0])
    if columns > MOST_COLUMNS or goes_on.sum() < STEPS_PER_TERM * (columns + len(taken)) or not (scale > 0).all():
        return nothing
    seen, pushes = (rows - centre) / scale, np.eye(len(taken))[action]
    causes, changes = np.hstack([seen, pushes])[goes_on], np.diff(seen, axis=0)[goes_on[:-1]]
    fitted = np.linalg.lstsq(causes, changes, rcond=1e-6)[0]
    if not ((changes - causes @ fitted).var(axis=0) <= MOST_UNEXPLAINED * changes.var(axis=0)).all():
        return nothing
    gain = _regulator(np.eye(columns) + fitted[:columns].T, (fitted[columns:] - fitted[columns:].mean(axis=0)).T)

    some = rng.permutation(len(seen))[:MOST_STEPS]
    reach = NEAR * (FAR / NEAR) ** rng.random((IMAGINED, columns))
    imagined = seen[rng.choice(some, IMAGINED)] + reach * rng.standard_normal(reach.shape) / 2
    nearest = some[((seen[some] ** 2).sum(axis=1) - 2 * imagined @ seen[some].T).argmin(axis=1)]
    strayed = imagined - seen[nearest]
    kept = (np.linalg.norm(strayed, axis=1) > NEAR) & np.isfinite(gain).all()
    return centre + scale * imagined[kept], taken[(pushes[nearest] - strayed @ gain.T).argmax(axis=1)[kept]]


def _regulator(drift: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """By the Riccati recursion. If the actions cannot hold the drift, it is not finite."""
    cost = np.zeros_like(drift)
    with np.errstate(all="ignore"):
        for _ in range(HORIZON):
            gain = np.linalg.solve(np.eye(effects.shape[1]) + effects.T @ cost @ effects, effects.T @ cost @ drift)
            cost = URGENCY * np.eye(len(drift)) + drift.T @ cost @ (drift - effects @ gain)
            if not np.abs(cost).max() < 1e12:
                return np.full_like(gain, np.nan)
    return gain
