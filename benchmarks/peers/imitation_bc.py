"""imitation's behavioural cloning.

imitation pins an old Gymnasium and needs torch, so this runs in an environment of its own. It reads a JSON request from
each line of standard input, and answers on a line of standard output.
"""

import json
import sys
import tempfile
import time
import timeit

import numpy as np
import torch
from gymnasium import spaces
from imitation.algorithms.bc import BC
from imitation.data.types import Transitions
from imitation.util import logger

RATE, BATCH, ROUND, MOST_ROUNDS = 0.01, 256, 50, 40


def cloner(inputs, actions, space, seed, batch, ready_batches=True):
    """Batches that are made beforehand spare it the cost of its data loader."""
    torch.manual_seed(seed)
    rng, batch = np.random.default_rng(seed), min(batch, len(inputs))
    if ready_batches:
        picks = (rng.permutation(len(inputs))[:batch] for _ in range(ROUND))
        demonstrations = [{"obs": inputs[rows], "acts": actions[rows]} for rows in picks]
    else:
        demonstrations = Transitions(inputs, actions, np.array([{}] * len(inputs)), inputs, np.zeros(len(inputs), bool))
    return BC(
        observation_space=spaces.Box(-np.inf, np.inf, inputs.shape[1:]),
        action_space=space,
        demonstrations=demonstrations,
        batch_size=batch,
        optimizer_kwargs={"lr": RATE},
        rng=rng,
        custom_logger=QUIET,
    )


def train(bc, batches):
    bc.train(n_batches=batches, progress_bar=False, log_interval=10**9)


def clone(inputs, actions, count, seed):
    """Train until the loss on the demonstrations is nearly nothing, or has not fallen for three rounds.

    A `count` of 0 says that actions are amounts.
    """
    inputs, actions = np.array(inputs, np.float32), np.array(actions, int if count else np.float32)
    space = spaces.Discrete(count) if count else spaces.Box(actions.min(axis=0), actions.max(axis=0))
    bc, losses = cloner(inputs, actions, space, seed, BATCH), [np.inf]
    while len(losses) <= MOST_ROUNDS and (losses[-1] > 0.005 or not count) and np.argmin(losses) >= len(losses) - 3:
        train(bc, ROUND)
        with torch.no_grad():
            losses.append(-bc.policy.evaluate_actions(torch.tensor(inputs), torch.tensor(actions))[1].mean().item())
    layers = [*bc.policy.mlp_extractor.policy_net[::2], bc.policy.action_net]
    return [(layer.weight.T.tolist(), layer.bias.tolist()) for layer in layers]


def random_cloner(features, count, batch, ready_batches=True):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((4096, features), np.float32)
    return cloner(inputs, rng.integers(count, size=len(inputs)), spaces.Discrete(count), 0, batch, ready_batches)


def samples_per_second(features, count, batch, ready_batches):
    bc = random_cloner(features, count, batch, ready_batches)
    bc.policy.mlp_extractor.policy_net[1] = bc.policy.mlp_extractor.policy_net[3] = torch.nn.LeakyReLU()
    train(bc, 20)
    start = time.perf_counter()
    train(bc, 1000)
    return 1000 * batch / (time.perf_counter() - start)


def seconds_to_predict(features, count):
    policy, observation = random_cloner(features, count, 32).policy, np.zeros(features, np.float32)
    return min(timeit.repeat(lambda: policy.predict(observation, deterministic=True), number=300, repeat=5)) / 300


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        QUIET = logger.configure(folder, format_strs=[])
        for line in sys.stdin:
            name, arguments = json.loads(line)
            print(json.dumps(globals()[name](*arguments)), flush=True)
