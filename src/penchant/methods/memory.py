"""An event memory of decisions. Each is a network in which the answer is the parent of all that was known before it.

In the steps layout the answer is the action. In the options layout each option is an event, and the answer is whether
it was chosen. All that is kept of a person is their last two picks and their last reward.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from penchant.learning.chunks import CHOSEN, NEW_EPISODE, PADDING, REWARD, SITUATION, WEIGHT, Decisions, Shape
from penchant.learning.weights import Arrays
from penchant.log.log import runs
from penchant.methods import tuning
from penchant.methods.contract import Method
from penchant.methods.recipe import Recipe
from penchant.progress import Advance, part_of, silent

if TYPE_CHECKING:
    from penchant.memory.hierarchy import Hierarchy

STATE_SIZE, BLOCK = 3, 20_000
REWARD_KNOTS = np.array([-0.5, 0.0, 0.5])


@dataclass(frozen=True)
class EventMemory(Method):
    name = "memory"
    takes = ("one",)

    @classmethod
    def for_data(cls, decisions: Decisions, recipe: Recipe) -> Self:
        return cls(decisions.shape)

    def fit(
        self,
        fixed: Arrays,
        decisions: Decisions,
        validation: Decisions | None,
        rng: np.random.Generator,
        advance: Advance,
    ) -> Arrays:
        """Variables with only one parent make the memory too sure, so its temperature is set on unseen people."""
        first, held = (decisions, validation) if validation else tuning.set_aside(decisions, rng)
        stored = self._stored(fixed, first, rng, part_of(advance, 0.5))
        sharpness = np.array(tuning.best_sharpness(self.runner(stored), held)[1], np.float32)
        return (stored if validation else self._stored(fixed, decisions, rng, part_of(advance, 0.5))) | {
            "sharpness": sharpness
        }

    def runner(self, arrays: Arrays) -> "Recalling":
        from penchant.memory.hierarchy import Hierarchy

        return Recalling(self.shape, arrays, Hierarchy.from_arrays(arrays))

    def _stored(self, fixed: Arrays, decisions: Decisions, rng: np.random.Generator, advance: Advance) -> Arrays:
        from penchant.memory.hierarchy import Hierarchy

        index, memory = decisions.index(), Recalling(self.shape, fixed, Hierarchy())
        before = _histories(decisions, np.zeros((len(decisions.starts), STATE_SIZE), np.float32))
        order = rng.permutation(np.flatnonzero(decisions.heads[index, WEIGHT]))
        for some in np.array_split(order, 1 + decisions.size[index].sum() // BLOCK):
            values, answers, chosen = memory.events(decisions, index[some], before[some])
            facts = memory.facts(values, answers)[chosen] if self.shape.steps else memory.facts(values, chosen)
            memory.tree.insert(facts, 0.0)
            advance(len(some) / max(len(order), 1))
        return fixed | memory.tree.arrays() | {"sharpness": np.ones((), np.float32)}


@dataclass(frozen=True)
class Recalling:
    shape: Shape
    arrays: Arrays
    tree: "Hierarchy"
    state_size = STATE_SIZE

    def predict(self, state: np.ndarray, decision: np.ndarray) -> list[float]:
        return self.predict_many(state[None], decision[None])[0].tolist()

    def observe(self, state: np.ndarray, decision: np.ndarray) -> np.ndarray:
        self.observe_many(states := np.array([state]), decision[None])
        return states[0]

    def predict_many(self, states: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        chances = np.zeros((offered := self.shape.parts_of(decisions)[1][:, :, 0] > 0).shape)
        chances[offered] = self.replay(self._each_alone(decisions), states.copy(), silent)
        return chances

    def observe_many(self, states: np.ndarray, decisions: np.ndarray) -> None:
        _histories(self._each_alone(decisions), states)

    def _each_alone(self, vectors: np.ndarray) -> Decisions:
        count = len(vectors)
        return replace(
            Decisions.of_vectors(self.shape, list(vectors)), starts=np.arange(count), lengths=np.ones(count, int)
        )

    def replay(self, decisions: Decisions, states: np.ndarray | None, advance: Advance) -> np.ndarray:
        index, parts = decisions.index(), []
        before = _histories(decisions, np.zeros((len(decisions.starts), STATE_SIZE)) if states is None else states)
        for some in np.array_split(np.arange(len(index)), min(len(index), 1 + decisions.size[index].sum() // BLOCK)):
            values, answers, _ = self.events(decisions, index[some], before[some])
            if self.shape.steps:
                logits = self.tree.log_likelihoods(self.facts(values, answers))
            else:
                yes, no = (self.tree.log_likelihoods(self.facts(values, 0 * answers + answer)) for answer in (1, 0))
                logits = yes - no
            parts.append(tuning.softmax(self.arrays["sharpness"] * logits, decisions.size[index[some]]))
            advance(len(some) / len(index))
        return np.concatenate(parts)

    def events(self, decisions: Decisions, index: np.ndarray, before: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each option on offer: its variables' values, its identity, and whether it was chosen."""
        shape, size = self.shape, decisions.size[index]
        heads, options = decisions.heads[index], decisions.options[runs(decisions.first[index], size)]
        owner, firsts = np.repeat(np.arange(len(index)), size), np.cumsum(size) - size
        identity, (last, earlier, reward) = options[:, 0], before[owner].T
        columns = [
            own[owner] for own in _binned(heads[:, SITUATION:], shape.situation.numbers, self.arrays["situation.knots"])
        ]
        if shape.steps:
            columns += [last, earlier, (last + 1) * (len(REWARD_KNOTS) + 2) + reward]
        else:
            numbers = options[:, 1 : 1 + shape.directed + shape.option.numbers]
            knots = [*self.arrays["directed.knots"], *self.arrays["option.knots"]]
            columns += [identity, (identity == last) * (1 + reward), identity == earlier, size[owner]]
            columns += _binned(options[:, 1:], numbers.shape[1], knots)
            most, least = (numbers == extreme.reduceat(numbers, firsts)[owner] for extreme in (np.fmax, np.fmin))
            columns += list((most + 2 * least).T)
        values = np.column_stack(columns).astype(np.int64)
        chosen = np.arange(len(owner)) - firsts[owner] == heads[owner, CHOSEN]
        return values, identity.astype(np.int64), chosen

    def facts(self, values: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Keys are hashes of what they stand for, so no vocabulary need be kept."""
        variables, answers = np.arange(1, values.shape[1] + 1), answers[:, None].astype(np.int64)
        answer = _key(0, answers, -1)
        rest = [
            _key(variables, values, -1),
            _key(variables, values, answers),
            np.broadcast_to(_key(variables, -1, answers), values.shape),
        ]
        return np.concatenate([np.stack([answer, answer, 0 * answer], axis=2), np.stack(rest, axis=2)], axis=1)


def _key(variable: np.ndarray | int, value: np.ndarray | int, answer: np.ndarray | int) -> np.ndarray:
    mixed = (np.asarray((variable * 10_000_019 + value + 1) * 10_000_079 + answer + 1)).astype(np.uint64)
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    return (((mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(34)) + 1).astype(np.int32)


def _binned(encoded: np.ndarray, numbers: int, knots: "np.ndarray | list[np.ndarray]") -> list[np.ndarray]:
    """Measured numbers by their knots, two-valued ones by their sign, and codes as they are. A gap is a value."""
    edges = [*knots, *[[0.0]] * (numbers - len(knots))]
    binned = [
        np.where(np.isnan(own), 0, 1 + np.searchsorted(at, own)) for own, at in zip(encoded.T, edges, strict=False)
    ]
    return [*binned, *encoded.T[numbers:]]


def _histories(decisions: Decisions, states: np.ndarray) -> np.ndarray:
    """Before each decision: the last two picks and the last reward's bin. `states` are moved on to the end."""
    index, lengths = decisions.index(), decisions.lengths
    heads, person = decisions.heads[index], np.repeat(np.arange(len(lengths)), lengths)
    answered = heads[:, CHOSEN] != PADDING
    picks = decisions.options[decisions.first[index] + np.maximum(heads[:, CHOSEN], 0).astype(int), 0]
    rewards = _binned(heads[:, [REWARD]], 1, [REWARD_KNOTS])[0]
    # Each person's run of answers is preceded by the two that their state remembers.
    counts, taken = np.bincount(person, answered).astype(int), np.cumsum(answered) - answered
    opening, newest = np.cumsum(counts) - counts + 2 * np.arange(len(lengths)), taken + 2 * person + 1
    past = np.zeros((counts.sum() + 2 * len(lengths), 3))
    episode = np.cumsum(heads[:, NEW_EPISODE])
    past[opening, 0], past[opening + 1, :2] = states[:, 1], states[:, [0, 2]]
    past[opening + 1, 2] = (episode - heads[:, NEW_EPISODE])[np.cumsum(lengths) - lengths]
    past[newest[answered] + 1] = np.column_stack([picks, rewards, episode])[answered]

    def state(newest: np.ndarray, episode: np.ndarray) -> np.ndarray:
        return np.column_stack([past[newest, 0], past[newest - 1, 0], past[newest, 1] * (past[newest, 2] == episode)])

    states[:] = state(opening + counts + 1, episode[np.cumsum(lengths) - 1])
    return state(newest, episode)
