"""Logs larger than memory: time and peak memory of whole commands, and log-loss beside a fit in memory.

python -m benchmarks.scale FOLDER large [MILLIONS_OF_ROWS]
python -m benchmarks.scale FOLDER against_memory [MILLIONS_OF_ROWS]
"""

import sys
from pathlib import Path

import polars as pl

import penchant
from benchmarks import generated
from benchmarks.tables import show
from benchmarks.timing import command

LENGTH, OPTIONS = 40, 4


def log_in(folder: str, millions: str, length: int = LENGTH) -> Path:
    if not (path := Path(folder) / f"log-{millions}-{length}").exists():
        generated.folder_of(path, int(float(millions) * 1e6) // (length * OPTIONS), length, 40)
    return path


def large(folder: str, millions: str = "100") -> None:
    log, model = log_in(folder, millions), Path(folder) / "model"
    for arguments in (
        ("fit", log, "-o", model),
        ("predict", model, log, "-o", model.with_suffix(".parquet")),
        ("evaluate", log, "--method", "pooled", "--later", "0.25", "--scratch", folder),
    ):
        seconds, peak = command("penchant", *arguments)
        print(f"{arguments[0]}: {seconds:.0f} s; {peak / 1e3:.2f} GB", flush=True)


def against_memory(folder: str, millions: str = "10") -> None:
    rows = []
    for length in (LENGTH, 5_000):
        log, row = log_in(folder, millions, length), {"decisions a person": length}
        strangers = generated.choices(200_000 // length, length, seed=1)
        for name, given in (("streamed", lambda log=log: log), ("in memory", lambda log=log: pl.read_parquet(log))):
            predicted = penchant.fit(given(), progress=False).predict(strangers)
            row[name] = -predicted.filter(strangers["chosen"] == 1)["probability"].log().mean()
        rows.append(row | {"ratio": row["streamed"] / row["in memory"]})
    show(rows, digits=4)


if __name__ == "__main__":
    {"large": large, "against_memory": against_memory}[sys.argv[2]](sys.argv[1], *sys.argv[3:])
