"""What was learned about each person, as tables in the user's own units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import polars as pl

from penchant.analysis import kinds
from penchant.analysis.effects import Effects, Estimates
from penchant.analysis.watching import Watched, need_answers
from penchant.errors import InputError, listed, suggestion
from penchant.formats.tables import Table
from penchant.learning.chunks import Decisions
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords, find
from penchant.methods.arrays import decisions_of
from penchant.methods.model import Model
from penchant.progress import Advance, part_of, showing, silent
from penchant.text import Section, Shown, rows_of

Z = 1.6448536269514722
"""A 90% interval reaches this many standard deviations."""
RELIABILITY_PEOPLE, ROWS_SHOWN = 5_000, 20


def profile(
    model: Model,
    log: "Table | Log",
    *,
    price: str | None = None,
    kinds: int | None = None,
    progress: bool = True,
    **roles: Unpack[RoleKeywords],
) -> "Profile":
    """How each feature sways each person of a log. With `price`, also what they would pay for it."""
    with showing("Profiling", progress) as advance:
        return Profile.of(model, model.read(log, roles, weighted=True), price, kinds, advance)


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Shown):
    """An effect is the change in log-odds, or in an amount, for one more unit of a feature. Intervals are 90%."""

    model: Model
    log: Log
    decisions: Decisions
    regression: Effects
    estimates: Estimates
    price: int | None
    kinds_asked: int | None

    @classmethod
    def of(
        cls, model: Model, log: Log, price: str | None = None, kinds: int | None = None, advance: Advance = silent
    ) -> "Profile":
        need_answers(log)
        numbers = [each.name for each in model.encoder.columns if not hasattr(each, "labels")]
        if price is not None and find(price, numbers) is None:
            raise InputError(f"--price is {price!r}.{suggestion(price, numbers)} It must be one of {listed(numbers)}.")
        log = log if log.answered.all() else log.take(log.answered)
        decisions = decisions_of(log, model.encoder, model.method.shape)
        regression, place = Effects.of(model, decisions, part_of(advance, 0.5)), None
        if price is not None:
            if (name := find(price, names := [term.name for term in regression.terms])) is None:
                raise InputError(
                    f"{log.name}: {price!r} does not vary apart from the other features, so it has no effect."
                )
            place = names.index(name)
        estimates = regression.estimates(decisions, None, place or 0, part_of(advance, 0.5))
        return cls(model, log, decisions, regression, estimates, place, kinds)

    @property
    def actions(self) -> list[Any] | None:
        return [self.model.actions[place] for place in self.regression.actions] if self.model.actions else None

    @property
    def unidentified(self) -> tuple[str, ...]:
        """Features with no effect of their own: they never vary here, or the others fix them."""
        return self.regression.design.unidentified

    @cached_property
    def effects(self) -> pl.DataFrame:
        """person, [action,] feature, effect, low, high and, with a price, wtp, wtp_low, wtp_high."""
        return self._of_people(self._is_feature)

    @cached_property
    def constants(self) -> pl.DataFrame:
        """The same for what is no feature: a named option, an action's usual log-odds, and repeating a pick."""
        return self._of_people(~self._is_feature)

    @cached_property
    def population(self) -> pl.DataFrame:
        """Each effect's mean, its `spread` between people, and the split-half `reliability` of one person's."""
        units, every = self.regression.units, np.ones(len(self._is_feature), bool)
        doubts = np.stack([each.doubt for each in self.regression.populations])
        typical = Estimates(self.typical[None], np.diagonal(doubts, 0, 1, 2)[None], doubts[None, :, self.price or 0])
        return self._table(typical, every).with_columns(
            spread=(self.spreads * np.abs(units)).ravel(),
            reliability=pl.Series(self._reliabilities().ravel(), nan_to_null=True),
        )

    @cached_property
    def people(self) -> pl.DataFrame:
        """Each person's decisions, log-likelihood, kind and its probability, and the model's belief at their end."""
        watched, log = Watched.of(self.model, self.log), self.log
        columns = {
            "person": log.people,
            "decisions": np.bincount(log.person, log.scorable).astype(int),
            "log_likelihood": np.bincount(log.person, watched.log_likelihoods),
            "kind": self.memberships.argmax(axis=1) + 1,
            "kind_probability": self.memberships.max(axis=1),
        }
        return pl.DataFrame(columns | self.model.beliefs(watched.states))

    @cached_property
    def kinds(self) -> pl.DataFrame:
        """kind, people, share, description. One kind means that people differ by degrees, with no gaps between them."""
        kind, means, rows = self.memberships.argmax(axis=1), self.estimates.means, []
        for place in range(self.memberships.shape[1]):
            words, own = "Everyone: no groups stand apart", kind == place
            if 0 < own.sum() < len(own):
                words = kinds.description(
                    means[own].mean(axis=0), means[~own].mean(axis=0), self.regression.terms, self.actions
                )
            rows.append({"kind": place + 1, "people": int(own.sum()), "share": own.mean(), "description": words})
        return pl.DataFrame(rows)

    @cached_property
    def memberships(self) -> np.ndarray:
        means, variances, _ = (part.reshape(len(part), -1) for part in self.estimates)
        return kinds.memberships(means, variances, self.kinds_asked)

    @cached_property
    def typical(self) -> np.ndarray:
        """(action, term), for one typical step of each feature, as are the `spreads`."""
        return np.stack([each.mean for each in self.regression.populations])

    @cached_property
    def spreads(self) -> np.ndarray:
        varies = self.model.runner.state_size > 0
        return varies * np.sqrt([np.diag(each.covariance) for each in self.regression.populations])

    def sections(self) -> list[Section]:
        weight = np.hypot(self.typical, self.spreads).ravel()
        shown = self.population[np.sort(np.argsort(-weight)[:ROWS_SHOWN])]
        more = f" These are the {len(shown)} largest of {len(weight):,}." if len(shown) < len(weight) else ""
        return [
            f"The mean effects of {len(self.log.people):,} people, with 90% intervals.{more}",
            rows_of(shown),
            *([f"No effect can be told for {listed(self.unidentified)}."] if self.unidentified else []),
            [
                ["kind", "share", "what sets it apart"],
                *([str(kind), f"{share:.0%}", words] for kind, _, share, words in self.kinds.rows()),
            ],
        ]

    @cached_property
    def _is_feature(self) -> np.ndarray:
        return np.array([term.is_feature for term in self.regression.terms])

    def _of_people(self, wanted: np.ndarray) -> pl.DataFrame:
        people = np.repeat(np.arange(len(self.log.people)), wanted.sum() * len(self.regression.actions))
        return self._table(self.estimates, wanted).insert_column(0, self.log.people.gather(people))

    def _table(self, estimates: Estimates, wanted: np.ndarray) -> pl.DataFrame:
        units = self.regression.units
        means, variances = estimates.means * units, estimates.variances * units**2
        figures = {"effect": means, "low": means - Z * np.sqrt(variances), "high": means + Z * np.sqrt(variances)}
        for place, term in enumerate(self.regression.terms):
            if term.name in (*self.model.roles.increasing, *self.model.roles.decreasing):
                figures = {name: _not_against(own, place, term.unit) for name, own in figures.items()}
        if self.price is not None:
            price = np.s_[..., [self.price]]
            paid = _ratios(-means, variances, means[price], variances[price], -estimates.shared * units * units[price])
            figures |= dict(zip(("wtp", "wtp_low", "wtp_high"), paid, strict=True))
        _, action, places = np.nonzero(np.broadcast_to(wanted, means.shape))
        table = pl.DataFrame(
            {"feature": pl.Series([each.name for each in self.regression.terms]).gather(places)}
            | {name: pl.Series(own[..., wanted].ravel(), nan_to_null=True) for name, own in figures.items()}
        )
        return (
            table if self.actions is None else table.insert_column(0, pl.Series("action", self.actions).gather(action))
        )

    def _reliabilities(self) -> np.ndarray:
        """The correlation between people's estimates from alternate decisions, stepped up by Spearman and Brown."""
        log = self.log
        people = np.flatnonzero(np.bincount(log.person, log.scorable) >= 2)[:RELIABILITY_PEOPLE]
        if len(people) < 3 or not self.model.runner.state_size:
            return np.full(self.typical.shape, np.nan)
        # Which of each pair goes to which half is random, since some tasks alternate between two stages.
        pair = np.cumsum(log.seen % 2 == 0)
        half = (log.seen + np.random.default_rng(0).integers(2, size=pair[-1] + 1)[pair]) % 2 == 0
        one, other = (
            self.regression.unrelated().estimates(self.decisions.of_people(people), used).means
            for used in (half, ~half)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            agreement = ((one * other).mean(axis=0) - one.mean(axis=0) * other.mean(axis=0)) / (
                one.std(axis=0) * other.std(axis=0)
            )
        return 2 * agreement.clip(0, 1) / (1 + agreement.clip(0, 1))


def _not_against(figures: np.ndarray, place: int, sign: float) -> np.ndarray:
    """A feature whose direction was fixed has no effect in the other."""
    return np.where((np.arange(figures.shape[-1]) == place) & (figures * sign < 0), 0, figures)


def _ratios(
    top: np.ndarray, top_variance: np.ndarray, bottom: np.ndarray, bottom_variance: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Ratios with Fieller's interval. If the divisor might be 0, no bounded interval is right, and all are NaN."""
    square = bottom**2 - Z**2 * bottom_variance
    square, middle = np.where(square > 0, square, np.nan), top * bottom - Z**2 * shared
    reach = np.sqrt(np.maximum(middle**2 - square * (top**2 - Z**2 * top_variance), 0))
    return top / np.where(square > 0, bottom, np.nan), (middle - reach) / square, (middle + reach) / square
