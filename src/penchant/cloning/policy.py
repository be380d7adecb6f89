"""A cloned policy. Acting needs NumPy alone."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from penchant import storage
from penchant.cloning import network
from penchant.cloning.binding import Binding
from penchant.cloning.inputs import Input, Inputs
from penchant.cloning.outputs import Amounts, Outputs, fits_within, outputs_from, outputs_of
from penchant.errors import InputError, listed, suggestion
from penchant.log import cells
from penchant.log.nesting import flattened
from penchant.log.roles import find

if TYPE_CHECKING:
    from penchant.worlds.tasks import Env

BLOCK = 1024
"""How many observations go through the network at once, so that its layers stay in the cache."""


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """Get one from `penchant.clone`."""

    inputs: Inputs
    outputs: Outputs
    weights: Mapping[str, np.ndarray]
    binding: Binding | None = None
    people: tuple[str, ...] = ()
    acting_as: int = 0
    """A place in `people`, counting from 1. At 0 the policy acts as all of them together."""
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def __repr__(self) -> str:
        return f"Policy(from {listed(self.columns)} to {listed(self.actions) or 'amounts'})"

    @property
    def columns(self) -> list[str]:
        return self.inputs.names

    @property
    def actions(self) -> tuple[Any, ...]:
        """The labels, part after part. Amounts have none."""
        return () if isinstance(self.outputs, Amounts) else sum(self.outputs.parts, ())

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """An action or, for a batch, an array of them, as in Stable-Baselines3. The policy has no state."""
        figures, batched = self._figures(observation, action_masks)
        actions = self.outputs.act(figures, None if deterministic else self.rng)
        return actions if batched else actions[0], None

    def probabilities(self, observation: Any, action_masks: Any = None) -> Any:
        """Of each of `actions`, with a row for each observation of a batch. For amounts, a `Density`."""
        figures, batched = self._figures(observation, action_masks)
        if isinstance(self.outputs, Amounts):
            return self.outputs.density(figures if batched else figures[0])
        odds = (np.exp(own - own.max(axis=1, keepdims=True), dtype=float) for own in self.outputs.split(figures))
        chances = np.hstack([own / own.sum(axis=1, keepdims=True) for own in odds])
        return chances if batched else chances[0]

    def as_person(self, person: object) -> "Policy":
        """The policy as one of the people in its log would act."""
        if (name := cells.one_label(person)) not in self.people:
            known = f"It knows {listed(self.people)}." if self.people else "It was cloned from one person."
            raise InputError(f"The policy knows no person {person!r}. {known}")
        return replace(self, acting_as=self.people.index(name) + 1)

    def seeded(self, seed: int) -> "Policy":
        """The policy with its own random numbers, for actions that are not deterministic."""
        return replace(self, rng=np.random.default_rng(seed))

    def for_env(self, env: "Env") -> "Policy":
        """The policy as it takes this environment's own observations."""
        if not fits_within(self.outputs, theirs := outputs_of(env)):
            raise InputError(f"The environment has no action like some of the policy's. Its are {env.action_space}.")
        return replace(self, binding=Binding.of(self.columns, env), outputs=replace(self.outputs, shape=theirs.shape))

    def export(self, path: storage.PathLike) -> None:
        """Write an ONNX model of the deterministic policy, with its encoding."""
        from penchant.cloning.exporting import exported

        storage.save(path, exported(self.inputs, self.outputs, self.weights, self.binding, self.acting_as))

    def save(self, path: storage.PathLike) -> None:
        settings = {
            "inputs": [asdict(column) for column in self.inputs.columns],
            "outputs": asdict(self.outputs),
            "binding": self.binding and asdict(self.binding),
            "people": self.people,
            "acting_as": self.acting_as,
        }
        storage.save(path, storage.pack("policy", settings, self.weights))

    @classmethod
    def load(cls, path: storage.PathLike) -> "Policy":
        with storage.opening(path, "policy") as (settings, weights):
            inputs = Inputs(tuple(Input(**own | {"labels": tuple(own["labels"])}) for own in settings["inputs"]))
            binding = settings["binding"] and Binding.from_settings(settings["binding"])
            policy = cls(inputs, outputs_from(settings["outputs"]), weights, binding, tuple(settings["people"]))
            tried = network.logits(
                weights, *inputs.encoded(np.full((1, len(inputs.columns)), np.nan), len(policy.people))
            )
            if tried.shape != (1, policy.outputs.size) or not 0 <= settings["acting_as"] <= len(policy.people):
                raise ValueError("its network does not fit its actions")
            return replace(policy, acting_as=settings["acting_as"])

    def _figures(self, observation: Any, masks: Any) -> tuple[np.ndarray, bool]:
        try:
            rows, batched = self._rows(observation)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"Cannot read the observation {observation!r:.80} ({error}). The columns are {listed(self.columns)}."
            ) from error
        starts = range(0, max(len(rows), 1), BLOCK)
        parts = [
            network.logits(self.weights, *self.inputs.encoded(rows[at : at + BLOCK], self.acting_as)) for at in starts
        ]
        figures = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if masks is not None and isinstance(self.outputs, Amounts):
            raise InputError("This policy's actions are amounts, which cannot be masked.")
        if masks is not None and not isinstance(self.outputs, Amounts):
            figures = self.outputs.masked(figures, masks)
        return figures, batched

    def _rows(self, observation: Any) -> tuple[np.ndarray, bool]:
        if hasattr(observation, "columns"):
            observation = {name: observation[name].to_numpy() for name in observation.columns}
        if isinstance(observation, list) and observation and isinstance(observation[0], Mapping):
            return np.concatenate([self._rows(each)[0] for each in observation]), True
        keyed = isinstance(observation, Mapping)
        if self.binding and not keyed:
            return self.binding.rows(observation)
        if self.binding and all(part.path and part.path[0] in observation for part in self.binding.observations.parts):
            return self.binding.rows(observation)
        columns = self._by_name(observation) if keyed else self._in_order(observation)
        batched = any(np.ndim(values) for values in columns)
        raw = (
            own.raw(values if batched else [values]) for own, values in zip(self.inputs.columns, columns, strict=True)
        )
        return np.array(list(raw), float).T, batched

    def _by_name(self, observation: Mapping[str, Any]) -> list[Any]:
        observation = flattened(observation) if any(name not in observation for name in self.columns) else observation
        keys = [key for key in observation if isinstance(key, str)]
        for name in (name for name in self.columns if find(name, keys) is None):
            raise InputError(f"The column {name!r} is missing.{suggestion(name, keys)} Give it, as None if unknown.")
        return [observation[find(name, keys) or name] for name in self.columns]

    def _in_order(self, observation: Any) -> Sequence[Any]:
        """With no environment to go by, an array or a tuple has the table's columns in their order."""
        count = len(self.columns)
        if isinstance(observation, tuple) and len(observation) == count:
            return observation
        values = np.asarray(observation, None if isinstance(observation, np.ndarray) else object)
        if count == 1 and values.shape[-1:] != (1,):
            return [values[()]]
        if values.ndim not in (1, 2) or values.shape[-1] != count:
            raise ValueError(f"it has the shape {values.shape}; to take an environment's own, clone with --env")
        return list(values.T)
