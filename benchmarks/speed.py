"""Speed and memory beside the peers. Run it while nothing else runs.

python -m benchmarks.speed fit | batch | start | crowd
IMITATION_PYTHON=path/to/python python -m benchmarks.speed live
python -m benchmarks.speed replays FOLDER
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import penchant
from benchmarks import datasets, generated
from benchmarks.peers import imitating
from benchmarks.tables import geometric_mean, show
from benchmarks.timing import command, seconds

BATCH_ROWS = 200_000


def process(*arguments: object, **environment: str) -> float:
    return command(*arguments, **environment)[0]


def fit() -> None:
    """Whole processes, from start to exit: first with no compiled code cached, then with it."""
    rows = []
    for name in datasets.CHOICES:
        with TemporaryDirectory() as folder:
            fitting = ("penchant", "fit", datasets.path_of(name), "-o", Path(folder) / "model")
            cold, warm = (process(*fitting, XDG_CACHE_HOME=folder) for _ in range(2))
        peer = process("benchmarks.peers.mixed_logit", datasets.path_of(name))
        rows.append(
            {
                "set": name,
                "xlogit s": peer,
                "cold s": cold,
                "cached s": warm,
                "cold": peer / cold,
                "cached": peer / warm,
            }
        )
    _report(rows, "cold", "cached")


def batch() -> None:
    """Table to table, on copies of each set, with both models fitted on the set itself."""
    from benchmarks.peers.boosting import Boosting

    rows = []
    for name in datasets.ALL:
        table = datasets.load(name)
        large = datasets.copies_of(table, BATCH_ROWS)
        ours, peer = (
            partial(penchant.fit(table, progress=False).predict, progress=False),
            Boosting.fit(table, history=True).predict,
        )
        thousands = large.n_unique(datasets.decision_key(large)) / 1000
        rates = [
            thousands / seconds(partial(predict, large), repeat=repeat) for predict, repeat in ((peer, 2), (ours, 3))
        ]
        rows.append({"set": name, "LightGBM k/s": rates[0], "penchant k/s": rates[1], "ratio": rates[1] / rates[0]})
    _report(rows, "ratio")


def live() -> None:
    """One call from Python dicts. `observe` is timed until its work is done, not until it returns."""
    rows = []
    for name in ("electricity", "swissmetro", "camera", "iowa_gambling", "overcooked"):
        table = datasets.load(name)
        model, key = penchant.fit(table, progress=False), datasets.decision_key(table)
        options = table.filter(pl.struct(key) == pl.struct(key).first()).to_dicts()
        situation, choice = (options[0], options[0]["action"]) if model.actions else (options, options[0]["option"])
        person = model.meet()
        predict = seconds(partial(person.predict, situation), 300, 5)

        def observe_many(person: penchant.Person = person, given: tuple = (situation, choice, 1.0)) -> None:
            for _ in range(300):
                person.observe(*given)
            person.predict(given[0])

        observe = seconds(observe_many, 1, 5) / 300
        sizes = (len(options) * len(model.features), len(model.actions or options))
        peer = imitating.ask("seconds_to_predict", *sizes)
        times = {"imitation µs": peer * 1e6, "predict µs": predict * 1e6, "observe µs": observe * 1e6}
        rows.append({"set": name} | times | {"predict": peer / predict, "observe": peer / observe})
    _report(rows, "predict", "observe")


def start() -> None:
    """Whole processes with a warm cache, beside the imports that they cannot do without."""
    with TemporaryDirectory() as folder:
        log, model, small = datasets.path_of("swissmetro"), Path(folder) / "model", Path(folder) / "small.csv"
        datasets.load("swissmetro").filter(pl.col("person") < 30).write_csv(small)
        fitting = ("-m", "penchant", "fit", log, "-o", model)
        pairs = {
            "--help, and importing Typer and Rich": (("-m", "penchant", "--help"), ("-c", "import typer, rich")),
            "report on swissmetro, and its fit": (
                ("-m", "penchant", "report", model, log, "-o", f"{model}.html"),
                fitting,
            ),
            "predict on a small file, and importing JAX and polars": (
                ("-m", "penchant", "predict", model, small, "-o", f"{model}.csv"),
                ("-c", "import jax, polars"),
            ),
        }
        process(*fitting[1:])
        rows = []
        for name, pair in pairs.items():
            runs = (
                partial(subprocess.run, [sys.executable, *own], check=True, capture_output=True) for own in pair * 5
            )
            times = [seconds(run, repeat=1) for run in runs]
            ours, theirs = min(times[::2]), min(times[1::2])
            rows.append({"": name, "s": ours, "beside": theirs, "ratio": ours / theirs})
    show(rows, digits=2)


def crowd() -> None:
    """People served in a second, one by one from dicts and all at once from arrays."""
    table, rng, rows = generated.choices(300, 20), np.random.default_rng(0), []
    model, options = penchant.fit(table, progress=False), table.head(4).to_dicts()
    person = model.meet()

    def observe_many() -> None:
        for _ in range(300):
            person.observe(options, 1)
        person.predict(options)

    for count in (100, 10_000, 100_000):
        many, picks = penchant.Crowd([model.meet()] * count), rng.integers(4, size=count)
        situations = {name: rng.standard_normal((count, 4)) for name in model.features}
        alone = seconds(partial(person.predict, options), 300, 5), seconds(observe_many, 1, 5) / 300
        together = (
            seconds(partial(many.predict, situations), 1, 7),
            seconds(partial(many.observe, situations, picks), 1, 7),
        )
        rows.append(
            {"people": f"{count:,}"}
            | {
                name: f"{count / all_ / 1e3:,.0f} k/s ({one * count / all_:.0f}x)"
                for name, one, all_ in zip(("predict", "observe"), alone, together, strict=True)
            }
        )
    show(rows)


def replays(folder: str) -> None:
    """Converting, as a whole command, beside parsing alone on the same cores. Then fitting all the games."""
    from joblib import Parallel, delayed

    paths = sorted(Path(folder).glob("*.SC2Replay"))
    parsing = seconds(lambda: Parallel(-1)(delayed(_parse)(str(path)) for path in paths), repeat=1)
    with TemporaryDirectory() as scratch:
        converting = process("penchant", "convert", folder, "-o", log := Path(scratch) / "games.parquet")
        print(f"parsing {parsing:.1f} s; converting {converting:.1f} s; ratio {converting / parsing:.2f}", flush=True)
        took, peak = command("penchant", "fit", log, "-o", log.with_suffix(".penchant"), XDG_CACHE_HOME=scratch)
    print(f"fit: {took:.0f} s; peak {peak / 1e3:.2f} GB")


def _parse(path: str) -> None:
    import sc2reader

    sc2reader.load_replay(path, load_level=4)


def _report(rows: list[dict], *ratios: str) -> None:
    show(
        [*rows, {"set": "geometric mean"} | {ratio: geometric_mean(row[ratio] for row in rows) for ratio in ratios}],
        digits=1,
    )


if __name__ == "__main__":
    {part.__name__: part for part in (fit, batch, live, start, crowd, replays)}[sys.argv[1]](*sys.argv[2:])
