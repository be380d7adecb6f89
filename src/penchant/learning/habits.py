"""Traces of what a person has picked, what it brought them, and what they are used to being offered.

Traces live in slots. The commonest options each own one; the rest share a few spares, which go to
whatever was picked most recently. So a person's state stays small however many options there are.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import NEW_EPISODE, NEW_PERSON, Chunk, Shape
from penchant.learning.inputs import Inputs
from penchant.learning.layers import along_time, leading, merged, stacked
from penchant.learning.packing import Shapes
from penchant.learning.weights import Arrays

FAST = np.array([1.0, 0.5, 0.2], np.float32)
SLOW = np.array([0.05, 0.01], np.float32)
REWARD_RATES = np.array([1.0, 0.3, 0.0], np.float32)
"""A rate of 0 is a plain mean, since no average moves more slowly than one."""
REWARD_FADE = np.array([1.0, 0.2], np.float32)
MOST_OWNED, FEW_SPARES, MANY_SPARES = 48, 1, 24
MOST_REFERENCES, RAREST = 8, 0.002
RECENCY = len(FAST) + len(SLOW)
"""The place, among the inputs about an option, of 1 over the decisions since it was picked."""
EPISODIC = ("habits.fast", "habits.tries", "habits.rewards", "habits.step")


@dataclass(frozen=True)
class Habits:
    shape: Shape

    @property
    def owned(self) -> int:
        return self.shape.named if self.shape.named <= MOST_OWNED or self.shape.aligned else 0

    @property
    def spares(self) -> int:
        if self.shape.aligned:
            return 0
        return FEW_SPARES if self.owned or not self.shape.recurring else MANY_SPARES

    @property
    def references(self) -> int:
        return min(self.shape.option.measured, MOST_REFERENCES) if self.shape.recurring else 0

    def state_shapes(self) -> Shapes:
        slots = self.owned + self.spares
        return {
            "habits.seen": (),
            "habits.step": (),
            "habits.repeats": (),
            "habits.tenants": (self.spares,),
            "habits.fast": (len(FAST), slots),
            "habits.slow": (len(SLOW), slots),
            "habits.recency": (1, slots),
            "habits.picks": (1, slots),
            "habits.offers": (1, slots),
            "habits.tries": (1, slots),
            "habits.rewards": ((len(REWARD_RATES) + 1 + len(REWARD_FADE)) * self.shape.rewarded, slots),
            "habits.usual": (self.references, slots),
            "habits.taken": (self.references, slots),
        }

    def __call__(self, state: Arrays, chunk: Chunk, inputs: Inputs) -> tuple[Arrays, jax.Array, jax.Array]:
        """The state after the chunk, and inputs about the person and about each option from before each decision."""
        levels = inputs.option.levels[: self.references]
        columns = (
            chunk.heads[NEW_PERSON],
            chunk.heads[NEW_EPISODE],
            chunk.answered,
            chunk.identity * chunk.offered,
            chunk.picked,
            levels,
        )
        own = {name: state[name] for name in self.state_shapes()}
        own, (before, match) = along_time(self._step, own, (*columns, inputs.reward, inputs.rewarded))
        return own, *self._read(before, match, levels)

    def _step(self, state: Arrays, decision: tuple[jax.Array, ...]) -> tuple[Arrays, tuple[Arrays, jax.Array]]:
        new_person, new_episode, answered, identity, picked, levels, reward, rewarded = decision
        keep = {name: 1 - (jnp.maximum(new_person, new_episode) if name in EPISODIC else new_person) for name in state}
        before = {name: trace * keep[name] for name, trace in state.items()}
        after = self._make_room(before, jnp.where(picked, identity, 0).max(axis=0)) if self.spares else before
        after = self._learn(after, self._match(after, identity), picked, levels, reward, rewarded)
        after = {name: jnp.where(answered, after[name], trace) for name, trace in before.items()}
        return after, (before, self._match(before, identity))

    def _match(self, state: Arrays, identity: jax.Array) -> jax.Array:
        """(slot, option, lane): whether the slot holds the option's traces. Aligned options need just one row."""
        if self.shape.aligned:
            return (identity > 0).astype(jnp.float32)[None]
        owners = jnp.broadcast_to(
            np.arange(1, self.owned + 1, dtype=np.float32)[:, None], (self.owned, identity.shape[-1])
        )
        keys = jnp.concatenate([owners, state["habits.tenants"]])[:, None]
        return ((keys == identity) & (identity > 0)).astype(jnp.float32)

    def _make_room(self, state: Arrays, pick: jax.Array) -> Arrays:
        tenants = state["habits.tenants"]
        homeless = (pick > self.owned) & (tenants != pick).all(axis=0) & self.shape.recurring
        stalest = jnp.argmin(state["habits.recency"][0, self.owned :], axis=0)
        evicted = homeless & (np.arange(self.spares)[:, None] == stalest)
        cleared = jnp.pad(evicted, ((self.owned, 0), (0, 0)))
        state = {name: jnp.where(cleared, 0, trace) if trace.ndim == 3 else trace for name, trace in state.items()}
        return state | {"habits.tenants": jnp.where(evicted, pick, tenants)}

    def _learn(
        self,
        state: Arrays,
        match: jax.Array,
        picked: jax.Array,
        levels: jax.Array,
        reward: jax.Array,
        rewarded: jax.Array,
    ) -> Arrays:
        old = {name.removeprefix("habits."): trace for name, trace in state.items()}
        if self.shape.aligned:
            pick, offer, shown = match[0] * picked, match[0], levels
        else:
            pick, offer = (match * picked).sum(axis=1), match.sum(axis=1)
            shown = (levels[:, None] * match).sum(axis=2)
        picks, offers, tries = old["picks"] + pick, old["offers"] + offer, old["tries"] + pick
        new = {
            "seen": old["seen"] + 1,
            "step": old["step"] + 1,
            "repeats": old["repeats"] + (pick * (old["recency"][0] == 1)).sum(axis=0),
            "fast": _towards(old["fast"], pick, leading(FAST, 3)),
            "slow": _towards(old["slow"], pick, leading(SLOW, 3)),
            "recency": jnp.maximum(pick, old["recency"] / (1 + old["recency"])),
            "picks": picks,
            "offers": offers,
            "tries": tries,
            "usual": _towards(old["usual"], shown, offer * _averaging(offers, 0.1)),
            "taken": _towards(old["taken"], shown, pick * _averaging(picks, 0.3)),
        }
        if self.shape.rewarded:
            means, sign, fading = jnp.split(old["rewards"], [len(REWARD_RATES), len(REWARD_RATES) + 1])
            paid = pick * rewarded
            new["rewards"] = stacked(
                _towards(means, reward, paid * _averaging(tries, leading(REWARD_RATES, 3))),
                _towards(sign, jnp.sign(reward), paid * _averaging(tries, 0.1)),
                fading * (1 - leading(REWARD_FADE, 3)) + paid * reward * np.sqrt(leading(REWARD_FADE, 3)),
            )
        return state | {f"habits.{name}": trace for name, trace in new.items()}

    def _read(self, state: Arrays, match: jax.Array, levels: jax.Array) -> tuple[jax.Array, jax.Array]:
        trace = {name.removeprefix("habits."): values for name, values in state.items()}
        seen, step, picks = trace["seen"], trace["step"], trace["picks"]
        stickiness = trace["repeats"] / (1 + (seen if self.shape.kind == "one" else picks.sum(axis=(0, 1))))
        slots = stacked(
            trace["fast"],
            trace["slow"],
            trace["recency"],
            picks / (trace["offers"] + 1),
            jnp.log1p(picks) / 2,
            trace["tries"] / (trace["tries"] + 1),
            (trace["recency"] == 1) * stickiness,
            trace["rewards"],
        )
        if self.shape.kind == "several":
            # An action that is taken once in a hundred steps matters as much as one that is taken in half.
            rates = stacked(trace["fast"][-1:], trace["slow"], (picks + 0.02) / (trace["offers"] + 1))
            slots = stacked(slots, jnp.log(rates + RAREST) / 3 + 1, jnp.log(trace["recency"] + RAREST) / 3 + 1)
        known = stacked(jnp.minimum(trace["offers"], 1), jnp.minimum(picks, 1))
        held = stacked(slots, known, trace["usual"], trace["taken"])
        held = held if self.shape.aligned else (held[:, :, None] * match).sum(axis=1)
        of_options, known, references = jnp.split(held, [len(slots), len(slots) + 2])
        surprises = (levels - references.reshape(2, *levels.shape)) * known[:, None]
        counts = jnp.stack(
            [jnp.log1p(seen) / 2 - 1, jnp.log1p(step) / 2 - 1, 1 / (1 + seen), 1 / (1 + step), stickiness]
        )
        # Options with no numbers of their own, such as actions, are told apart by each other's traces.
        shared = slots[: RECENCY + 1] if self.shape.kind == "several" else slots
        everything = merged(shared[:, : 0 if self.shape.option.numbers else min(self.owned, MOST_OWNED)])
        return stacked(counts, everything), stacked(of_options, 2 * merged(surprises))


def _towards(trace: jax.Array, target: jax.Array, rate: jax.Array | np.ndarray) -> jax.Array:
    return trace + rate * (target - trace)


def _averaging(count: jax.Array, rate: float | np.ndarray) -> jax.Array:
    """The rate of an average that starts as a plain mean, so that its zero start leaves no bias."""
    return jnp.maximum(1 / jnp.maximum(count, 1), rate)
