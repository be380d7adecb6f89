"""Does the belief help to forecast a schedule's total lateness, a quarter of the way in?

python -m benchmarks.outcomes
"""

import numpy as np

import penchant
from benchmarks.tables import show
from penchant import scoring
from penchant.methods.fitting import forecasting
from penchant.progress import silent

STEP = 5

if __name__ == "__main__":
    rows = []
    for people in (150, 1500, 6000):
        known, unknown = (
            penchant.read(penchant.simulate(people=count, lateness=True, seed=seed), outcome="outcome")
            for count, seed in ((people, 0), (3000, 1))
        )
        informed, asked = penchant.fit(known, progress=False), (unknown.keys["step"] == STEP).to_numpy()
        models = informed, forecasting(informed, known, 0, silent, informed=False)
        errors = [np.abs(model.forecasts(unknown, None, silent) - unknown.outcome)[asked] for model in models]
        rows.append(
            {"schedules": people, "with the belief": errors[0].mean(), "without": errors[1].mean()}
            | {"difference": f"{scoring.mean(errors[0] - errors[1], unknown.person[asked]):+.2f}"}
            | {"always the mean": np.abs(unknown.outcome[asked] - known.outcome.mean()).mean()}
        )
    show(rows, digits=1)
