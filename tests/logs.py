"""Small logs from known processes, and models of them that tests share."""

from functools import cache

import numpy as np
import polars as pl

import penchant

BRANDS = ("acme", "bolt", "crux", "dune")
KEYS = ("duck", "fire", "jump", "run")
MOVES = ("left", "right", "wait")


@cache
def shopping(people=40, seed=0):
    """Half the people love quality and half shun it. Everyone dislikes price. Option sets vary, and cells have gaps."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        taste, age = (3 if person % 2 else -3), int(rng.integers(20, 70))
        for step in range(rng.integers(8, 25)):
            brands = rng.permutation(BRANDS)[: rng.choice([1, 2, 3, 4], p=[0.05, 0.25, 0.3, 0.4])]
            price, quality = rng.uniform(1, 9, len(brands)).round(2), rng.normal(size=len(brands)).round(3)
            pick = np.argmax(taste * quality - 0.4 * price + rng.gumbel(size=len(brands)))
            rows += [
                {
                    "person": f"p{person:03}",
                    "episode": step // 6,
                    "step": step % 6,
                    "option": str(brand),
                    "chosen": int(place == pick),
                    "reward": round(rng.normal(), 2) if place == pick else None,
                    "price": price[place],
                    "quality": quality[place] if rng.random() > 0.02 else None,
                    "organic": bool(rng.random() < 0.5),
                    "colour": ["red", "green", None][rng.integers(3)],
                    "age": age,
                }
                for place, brand in enumerate(brands)
            ]
    return pl.DataFrame(rows, infer_schema_length=None)


@cache
def steering(people=30, seed=0):
    """Half the people steer towards the offset and half away. Some steps forbid waiting."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        for step in range(rng.integers(15, 40)):
            offset, light = round(rng.normal(), 3), ["red", "green"][rng.integers(2)]
            allowed = list(MOVES[:2]) if rng.random() < 0.2 else None
            pull = (4 if person % 2 else -4) * offset
            utility = np.array([-pull, pull, 2.0 * (light == "red")]) + rng.gumbel(size=3)
            action = MOVES[np.argmax(utility[: len(allowed or MOVES)])]
            keys = {"person": person, "episode": f"game{step // 10 + 8}", "step": step % 10}
            rows.append(
                keys
                | {"action": action, "reward": rng.normal(), "available": allowed, "offset": offset, "light": light}
            )
    return pl.DataFrame(rows, infer_schema_length=None)


@cache
def keyboard(people=40, seed=0):
    """Each step presses any number of keys, at rates of the person's own. `truth` has each key's chance."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        own = rng.normal([-1, 0, -2, 0.5], 1.5)
        for step in range(60):
            light, allowed = round(rng.normal(), 3), list(KEYS[1:]) if rng.random() < 0.2 else None
            truth = 1 / (1 + np.exp(-own - np.array([1, -1, 0, 0]) * light))
            action = [
                key
                for key, chance in zip(KEYS, truth, strict=True)
                if rng.random() < chance and key in (allowed or KEYS)
            ]
            keys = {"person": person, "episode": step // 30, "step": step % 30}
            rows.append(keys | {"action": action, "available": allowed, "light": light, "truth": truth.tolist()})
    return pl.DataFrame(rows, infer_schema_length=None)


@cache
def baskets(people=40, seed=0):
    """Any number of the brands on offer are bought. People love quality or shun it."""
    table, rng = shopping(people, seed).drop("reward"), np.random.default_rng(seed)
    taste = pl.col("person").str.slice(1).cast(int) % 2 * 4 - 2
    table = table.with_columns(
        truth=1 / (1 + (0.4 * pl.col("price") - 1.5 - taste * pl.col("quality").fill_null(0)).exp())
    )
    return table.with_columns(chosen=table["truth"] > pl.Series(rng.random(table.height))).filter(pl.col("episode") < 2)


@cache
def driving(people=40, seed=0):
    """Two amounts. The pedal follows the gap with each driver's own gain, and carries on from its last position.

    The wheel swerves one way or the other at random. `truth` is the log-density of what was done.
    """
    rng, shape = np.random.default_rng(seed), (people, 50)
    gap, gain, pedal, truth = rng.normal(size=shape), rng.normal(1, 1, (people, 1)), np.zeros(shape), np.zeros(shape)
    wheel = 500 + 100 * rng.choice([-1, 1], shape) + 10 * rng.normal(size=shape)
    for step in range(shape[1]):
        noise = rng.normal(size=people)
        pedal[:, step] = 0.6 * pedal[:, step - 1] * (step > 0) + gain[:, 0] * gap[:, step] + 0.3 * noise
        truth[:, step] = -(noise**2 + (np.abs(wheel[:, step] - 500) / 10 - 10) ** 2) / 2 - np.log(
            2 * np.pi * 0.3 * 10 * 2
        )
    columns = dict(zip(("person", "step"), np.indices(shape), strict=True)) | {"gap": gap, "truth": truth}
    table = pl.DataFrame(
        {name: values.ravel() for name, values in (columns | {"pedal": pedal, "wheel": wheel}).items()}
    )
    return table.with_columns(action=pl.concat_list("pedal", "wheel")).drop("pedal", "wheel")


LOGS = {"options": shopping, "steps": steering}


@cache
def model_of(layout, method="personal"):
    return penchant.fit(LOGS[layout](), method)


def group_of(case):
    """Tests that need the same compiled code run in one worker."""
    return "numba" if case[1] == "memory" else "-".join(case)


def decisions(table):
    """One person's decisions for live use: whether a later episode starts, the situation, the choice, the reward."""
    episode = None
    for (now, _), rows in table.group_by("episode", "step", maintain_order=True):
        rows = rows.to_dicts()
        if "action" in table.columns:
            yield episode not in (None, now), rows[0], rows[0]["action"], rows[0]["reward"]
        else:
            (pick,) = (row for row in rows if row["chosen"])
            yield episode not in (None, now), rows, pick["option"], pick["reward"]
        episode = now


def live_predictions(person, table):
    predictions = []
    for starts, situation, choice, reward in decisions(table):
        if starts:
            person.new_episode()
        predictions += sorted(person.predict(situation).items())
        person.observe(situation, choice, reward=reward)
    return predictions


def first_people(table, count):
    return table.filter(pl.col("person").rank("dense") <= count)


def log_loss(model, table):
    picks = table.filter(chosen=1) if "chosen" in table.columns else table.rename({"action": "option"})
    keys = [key for key in ("person", "episode", "step", "option") if key in picks.columns]
    return -picks.join(model.predict(table), on=keys)["probability"].log().mean()


def follows_rule(table):
    """Per scheduler and decision: whether the pick is the best by each of the three rules."""
    left = pl.col("time_left")
    rules = [-left, -pl.col("distance") - 0.01 * left, pl.col("crowd") - 0.02 * left]
    best = (pl.col("chosen").get(rule.arg_max()).alias(str(number)) for number, rule in enumerate(rules))
    return (
        table.group_by("person", "step", maintain_order=True)
        .agg(*best)
        .drop("person", "step")
        .to_numpy()
        .reshape(-1, 20, 3)
    )


def scattered(table, folder):
    """As a folder of Parquet files, with its rows in random order."""
    folder.mkdir()
    for place, rows in enumerate(table.sample(fraction=1, shuffle=True, seed=0).iter_slices(table.height // 3 + 1)):
        rows.write_parquet(folder / f"{place}.parquet")
    return folder
