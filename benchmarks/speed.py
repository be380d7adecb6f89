"""Speed and memory beside the peers. Run it while nothing else runs.

python -m benchmarks.speed fit
python -m benchmarks.speed batch
IMITATION_PYTHON=path/to/python python -m benchmarks.speed live
python -m benchmarks.speed memory
python -m benchmarks.speed replays FOLDER
"""

import os
import resource
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import penchant
from benchmarks import datasets
from benchmarks.peers import imitating
from benchmarks.tables import geometric_mean, show

BATCH_ROWS = 200_000


def seconds(call: Callable[[], object], number: int = 1, repeat: int = 3) -> float:
    return min(timeit.repeat(call, number=number, repeat=repeat)) / number


def process(*arguments: object, **environment: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", *map(str, arguments)], env=os.environ | environment, check=True, capture_output=True
    )
    return time.perf_counter() - start


def fit() -> None:
    """Whole processes, from start to exit: first with no compiled code cached, then with it."""
    rows = []
    for name in datasets.CHOICES:
        with TemporaryDirectory() as folder:
            command = ("penchant", "fit", datasets.path_of(name), "-o", Path(folder) / "model")
            cold, warm = (process(*command, XDG_CACHE_HOME=folder) for _ in range(2))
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


def memory() -> None:
    """The most that any one command held, on Linux."""
    log = datasets.path_of("overcooked")
    with TemporaryDirectory() as folder:
        model = Path(folder) / "model"
        for command in (("fit", log, "-o", model), ("predict", model, log, "-o", model.with_suffix(".parquet"))):
            took = process("penchant", *command, XDG_CACHE_HOME=folder)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
            print(f"{command[0]} on overcooked: {took:.1f} s; peak so far {peak:.2f} GB")


def replays(folder: str) -> None:
    """Converting, as a whole command, beside parsing alone on the same cores. Then fitting all the games."""
    from joblib import Parallel, delayed

    paths = sorted(Path(folder).glob("*.SC2Replay"))
    parsing = seconds(lambda: Parallel(-1)(delayed(_parse)(str(path)) for path in paths), repeat=1)
    with TemporaryDirectory() as scratch:
        converting = process("penchant", "convert", folder, "-o", log := Path(scratch) / "games.parquet")
        print(f"parsing {parsing:.1f} s; converting {converting:.1f} s; ratio {converting / parsing:.2f}", flush=True)
        took = process("penchant", "fit", log, "-o", log.with_suffix(".penchant"), XDG_CACHE_HOME=scratch)
    print(f"fit: {took:.0f} s; peak {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.2f} GB")


def _parse(path: str) -> None:
    import sc2reader

    sc2reader.load_replay(path, load_level=4)


def _report(rows: list[dict], *ratios: str) -> None:
    show(
        [*rows, {"set": "geometric mean"} | {ratio: geometric_mean(row[ratio] for row in rows) for ratio in ratios}],
        digits=1,
    )


if __name__ == "__main__":
    {"fit": fit, "batch": batch, "live": live, "memory": memory, "replays": replays}[sys.argv[1]](*sys.argv[2:])
