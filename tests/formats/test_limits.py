"""Hostile and damaged files: a clear refusal, quickly, in little memory."""

import gzip
import json
import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pytest
import xlsxwriter

import penchant
from penchant import InputError, storage
from penchant.formats import tables
from tests.logs import keyboard, shopping

SAVED = Path(__file__).parents[1] / "saved" / "format-1"
CAPPED = """
import resource, sys, penchant
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        print("opened", (penchant.load if "model" in path else penchant.read)(path))
    except penchant.InputError as error:
        print(error)
"""


def with_header(path, change):
    """A saved file with other settings, and a checksum that vouches for them."""
    content = path.read_bytes()
    end = storage.PREFIX.size + storage.PREFIX.unpack_from(content)[2]
    change(header := json.loads(content[storage.PREFIX.size : end]))
    text = json.dumps(header).encode()
    body = storage.PREFIX.pack(storage.SIGNATURE, 1, len(text)) + text + content[end:-4]
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's.")
def test_what_lies_beyond_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"action,x\n") + gzip.compress(b"1,1\n" * (1 << 22)) * 40)
    (tmp_path / "deep.jsonl").write_text('{"action": 1, "x": ' + "[" * 100_000 + "]" * 100_000 + "}")
    (tmp_path / "keys.jsonl").write_text("".join(f'{{"action": 1, "x{key}": 1}}\n' for key in range(100_000)))
    (tmp_path / "broad.csv").write_text("action," + ",".join(f"x{n}" for n in range(6000)) + "\n" + "1," * 6000 + "1\n")
    pl.DataFrame({"step": 0, "option": range(20_000), "chosen": None}).write_parquet(tmp_path / "options.parquet")
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "action")
        sheet.write(1_000_000, 16_000, 1)
    with h5py.File(tmp_path / "vast.hdf5", "w") as file:
        file.create_dataset("data/demo_0/actions", (10**11, 1), "f8", chunks=(1000, 1))
    with h5py.File(tmp_path / "linked.hdf5", "w") as file:
        file["data"] = h5py.ExternalLink("vast.hdf5", "data")
    model = SAVED / "options-personal.model"
    (tmp_path / "arrays.model").write_bytes(
        with_header(model, lambda header: header["arrays"][0].__setitem__(2, [10**12]))
    )
    (tmp_path / "sizes.model").write_bytes(
        with_header(model, lambda header: header["settings"]["sizes"].update(tastes=10**5))
    )
    expected = {
        "bomb": "unpacks",
        "deep": "nested",
        "keys": "more keys",
        "broad": "limit is 5,000",
        "options": "limit is 10,000",
    }
    expected |= {"far": "unpacks", "vast": "unpacks", "linked": "elsewhere", "arrays": "damaged", "sizes": "damaged"}
    paths = sorted(tmp_path.iterdir())
    said = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=True).stdout
    for path, line in zip(paths, said.splitlines(), strict=True):
        assert expected[path.name.partition(".")[0]] in line.rpartition(path.name)[2]


def mangled(content, rng):
    content = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        at, junk = rng.integers(len(content)), [b"", b'"', b",", b"\n", b"[", b"]", b"{", b"-", b"1e999", b"\xff", b"."]
        content[at : at + rng.integers(4)] = junk[rng.integers(len(junk))]
    return bytes(content[: None if rng.random() < 0.9 else rng.integers(len(content))])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".csv.gz", ".xlsx", ".parquet"])
def test_a_mangled_table_is_read_or_refused_but_never_crashes(suffix, tmp_path):
    wide = pl.DataFrame({"chosen": ["a", "b"], "x.a": [1, 2], "x.b": [3.5, 4], "av.a": 1, "av.b": 1})
    amounts = pl.DataFrame({"action": [[0.5, 1], [2.0, 3]], "at": [[1, 2], [3, 4]]})
    rng, path, refused = np.random.default_rng(0), tmp_path / f"log{suffix}", 0
    for table in (shopping().head(8), keyboard().drop("truth").head(4), wide, amounts):
        tables.write(table, path)
        clean = path.read_bytes()
        for _ in range(60 if suffix in (".csv", ".jsonl") else 15):
            path.write_bytes(mangled(clean, rng))
            try:
                penchant.inspect(path)
            except InputError:
                refused += 1
    assert refused


def places(value):
    for key, inner in (
        value.items() if isinstance(value, dict) else enumerate(value[:3]) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from places(inner)


@pytest.mark.xdist_group("numba")
@pytest.mark.parametrize(
    "name", ["steps-personal.model", "steps-memory.model", "cliff.policy", "shapes.memory", "cliff.temporal"]
)
def test_a_saved_file_with_any_setting_changed_opens_or_is_refused(name, tmp_path):
    rng, opened = np.random.default_rng(0), 0

    def change(header):
        holder, key = (every := list(places(header)))[rng.integers(len(every))]
        holder[key] = [None, -1, 0, 10**12, 1.5, "x", [], {}, [[]], True][rng.integers(10)]

    for _ in range(60):
        (tmp_path / name).write_bytes(with_header(SAVED / name, change))
        with suppress(InputError):
            opened += bool(repr(penchant.load(tmp_path / name)))
    assert opened < 60


def test_no_command_overwrites_its_input_and_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    from penchant.cli import main

    monkeypatch.chdir(tmp_path)
    tables.write(shopping().head(9), "log.csv")
    before = Path("log.csv").read_bytes()
    for command in (
        "convert log.csv -o ./log.csv",
        "clone log.csv -o log.csv",
        "convert x.csv --join log.csv -o log.csv",
    ):
        with pytest.raises(SystemExit, match="2"):
            main(command.split())
    monkeypatch.setitem(tables.WRITERS, ".csv", lambda table, path: path.write_text("half") / 0)
    with pytest.raises(ZeroDivisionError):
        tables.write(shopping(), "log.csv")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
