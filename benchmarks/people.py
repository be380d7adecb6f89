"""How well people are described: their effects, their kinds, what-if intervals, changes and chosen questions.

python -m benchmarks.people [effects | electricity | kinds | what_if | changes | questions ...]
"""

import sys

import numpy as np
import polars as pl
from scipy.special import softmax

import penchant
from benchmarks import datasets
from benchmarks.mixed_logit_people import World
from benchmarks.tables import show
from penchant.worlds import scheduling

SEEDS = range(100, 105)
WORLDS = {
    "3 options": World(),
    "2 options": World(spreads=(1.0,) * 5, options=2),
    "4 options, alike people": World((1.0, -1.0, 0.5, 2.0, -0.3), (0.5,) * 5, 4),
    "strong tastes": World((2.0, -2.0, 1.0, 0.0, 1.0), (2.0, 1.5, 1.0, 2.0, 1.0)),
}


def effects() -> None:
    def trial(world: World, seed: int) -> list[float]:
        rng = np.random.default_rng(seed)
        log = world.log(true := world.people(300, rng), 20, rng)
        profile = penchant.profile(penchant.fit(log), log)
        mean, low, high = (profile.effects[name].to_numpy().reshape(true.shape) for name in ("effect", "low", "high"))
        correlations = (
            np.corrcoef(own.T, true.T).diagonal(5).mean() for own in (mean, world.posterior_means(log, 8192))
        )
        return [*correlations, np.mean((low < true) & (true < high)), len(profile.kinds)]

    titles = ("correlation", "of the exact posterior", "90% coverage", "kinds")
    show(
        [
            {"world": name}
            | dict(zip(titles, np.mean([trial(world, seed) for seed in SEEDS[:3]], axis=0), strict=True))
            for name, world in WORLDS.items()
        ]
    )


def electricity() -> None:
    from benchmarks.peers import mixed_logit

    table = datasets.load("electricity")
    ours, peer = dict(penchant.profile(penchant.fit(table), table).population[:, :2].rows()), mixed_logit.fit(table)
    key, theirs = datasets.decision_key(table), {}
    for (name, scaled), mean in zip(peer.columns.items(), peer.model.coeff_, strict=False):
        theirs[name] = mean * table.select(scaled.std() / (pl.col(name) - pl.col(name).mean().over(key)).std()).item()
    show(
        [
            {"feature": name, "penchant": ours[name], "xlogit": mean}
            | {"ratio to price, over xlogit's": ours[name] / ours["price"] / (mean / theirs["price"])}
            for name, mean in theirs.items()
        ]
    )


def kinds() -> None:
    rows = []
    for seed in SEEDS:
        log = penchant.simulate(people=300, seed=seed + 1000)
        people = penchant.profile(penchant.fit(penchant.simulate(seed=seed)), log).people
        counts = people.with_columns(rule=_rules_followed(log)).group_by("kind", "rule").len()
        right = counts.group_by("kind").agg(pl.col("len").max())["len"].sum() / 300
        rows.append({"seed": seed, "kinds": people["kind"].n_unique(), "placed rightly": right})
    show(rows)


def _rules_followed(log: pl.DataFrame) -> np.ndarray:
    left = pl.col("time_left")
    rules = [-left, -pl.col("distance") - 0.01 * left, pl.col("crowd") - 0.02 * left]
    best = (
        pl.col("chosen").get(rule.arg_max()).alias(name) for name, rule in zip(scheduling.RULES, rules, strict=True)
    )
    return (
        log.group_by("person", "step")
        .agg(best)
        .drop("step")
        .group_by("person")
        .mean()
        .sort("person")[:, 1:]
        .to_numpy()
        .argmax(axis=1)
    )


def what_if() -> None:
    """Against the shares in the whole population, for five line-ups and a change from each seed."""
    world, errors, covered = World(), [], []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        log, everyone = world.log(world.people(300, rng), 20, rng), world.people(100_000, rng)
        model = penchant.fit(log)
        for x in world.situations(5, rng=rng):
            table = penchant.what_if(
                model, log, line_up=pl.DataFrame(x, world.features, orient="row"), change="0:x0+0.5"
            )
            before = softmax(everyone @ x.T, axis=1).mean(axis=0)
            x[0, 0] += 0.5
            after = softmax(everyone @ x.T, axis=1).mean(axis=0)
            truths = {"share": (after, "low", "high"), "change": (after - before, "change_low", "change_high")}
            errors.append([np.abs(table[name].to_numpy() - own[0]).mean() for name, own in truths.items()])
            covered.append(
                [
                    np.mean((table[low].to_numpy() < own) & (own < table[high].to_numpy()))
                    for own, low, high in truths.values()
                ]
            )
    show(
        [
            {"of": name, "mean error": np.mean(errors, axis=0)[at], "90% coverage": np.mean(covered, axis=0)[at]}
            for at, name in enumerate(("shares", "changes"))
        ]
    )


def changes() -> None:
    model, rows = penchant.fit(penchant.simulate(episodes=2, seed=100)), []
    for variant in ("switching", "masked"):
        flagged = penchant.changes(model, penchant.simulate(people=500, episodes=2, variant=variant, seed=101))
        rows.append({"schedulers": variant, "flagged": flagged["person"].n_unique() / 500})
    show(rows)


def questions(people: int = 100, most: int = 20) -> None:
    """Excess log-loss, over that of the person's true tastes, on 200 fresh situations after each answer."""
    world, rng = World(), np.random.default_rng(SEEDS[0])
    model = penchant.fit(world.log(world.people(1000, rng), 20, rng))

    def dicts(x: np.ndarray) -> list[dict[str, float]]:
        return [dict(zip(world.features, row, strict=True)) for row in x.tolist()]

    tests, tastes, rows = world.situations(200, rng=rng), world.people(people, rng), []
    asked = list(map(dicts, tests))
    for candidates in (1, 30, 200):
        excess = dict.fromkeys((3, 5, 6, 10, 20), 0.0)
        for own in tastes:
            person, truth = model.meet(), softmax(tests @ own, axis=1)
            for count in range(1, 1 + (most if candidates == 1 else most // 2)):
                pool = list(map(dicts, x := world.situations(candidates, rng=rng)))
                place = pool.index(penchant.ask(person, pool)) if candidates > 1 else 0
                person.observe(pool[place], int(np.argmax(x[place] @ own + rng.gumbel(size=world.options))))
                if count in excess:
                    said = np.array([[*person.predict(each).values()] for each in asked])
                    excess[count] += (truth * np.log(truth / said)).sum(axis=1).mean() / people
        name = "random" if candidates == 1 else f"chosen from {candidates}"
        rows.append({"questions": name} | {f"after {count}": value or None for count, value in excess.items()})
    show(rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (effects, electricity, kinds, what_if, changes, questions)}
    for name in sys.argv[1:] or parts:
        parts[name]()
