"""Has imitation 1.0.1 or d3rlpy 2.8.1 write its dataset beside this file. Each needs an environment of its own.

python make.py imitation | d3rlpy
"""

import sys
from pathlib import Path

import numpy as np

here, seen = Path(__file__).parent, np.arange(14, dtype=np.float32).reshape(7, 2)
actions, rewards = np.array([0, 2, 1, 1, 1]), np.array([0.0, 0, 1, 0, 2])

if sys.argv[1] == "imitation":
    from imitation.data import serialize, types

    first = types.TrajectoryWithRew(seen[:4], actions[:3], np.array([{"pilot": "ana"}] * 3), True, rewards[:3])
    second = types.TrajectoryWithRew(seen[4:], actions[3:], np.array([{"pilot": "ben"}] * 2), False, rewards[3:])
    serialize.save(here / "imitation", [first, second])
else:
    import d3rlpy
    import h5py

    ends = {"terminals": np.array([0, 0, 1, 0, 0]), "timeouts": np.array([0, 0, 0, 0, 1])}
    with (here / "d3rlpy.h5").open("w+b") as file:
        d3rlpy.dataset.MDPDataset(seen[[0, 1, 2, 4, 5]], actions, rewards, **ends).dump(file)
    with h5py.File(here / "d3rlpy.h5", "a") as file:
        file["pilot_0"], file["pilot_1"] = "ana", "ben"
