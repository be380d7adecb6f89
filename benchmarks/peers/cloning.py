"""The time of one `predict` by imitation's behavioural cloning, in seconds.

imitation pins an old Gymnasium and needs torch, so this runs in an environment of its own:

    python benchmarks/peers/cloning.py FEATURES ACTIONS
"""

import sys
import timeit

import numpy as np
import torch
from gymnasium import spaces
from imitation.algorithms.bc import BC

if __name__ == "__main__":
    features, actions = map(int, sys.argv[1:])
    torch.set_num_threads(1)
    observations = spaces.Box(-1, 1, (features,))
    policy = BC(
        observation_space=observations, action_space=spaces.Discrete(actions), rng=np.random.default_rng(0)
    ).policy
    observation = observations.sample()
    print(min(timeit.repeat(lambda: policy.predict(observation, deterministic=True), number=300, repeat=5)) / 300)
