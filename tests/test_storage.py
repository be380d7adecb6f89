import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from penchant import InputError, storage

CONTENT = storage.pack("model", {"name": "é"}, {"table": np.float32([[1, 2], [3, 4]]), "none": np.zeros((0, 3))})


def opened(folder, content, kind="model"):
    (folder / "saved").write_bytes(content)
    with storage.opening(folder / "saved", kind) as (settings, arrays):
        return settings, {name: array.tolist() for name, array in arrays.items()}


def test_a_container_round_trips(tmp_path):
    assert opened(tmp_path, CONTENT) == ({"name": "é"}, {"table": [[1, 2], [3, 4]], "none": []})


@given(st.integers(0, len(CONTENT) - 1), st.booleans())
def test_any_damage_is_noticed(tmp_path_factory, place, cut):
    damaged = CONTENT[:place] + (b"" if cut else bytes([CONTENT[place] ^ 0x10]) + CONTENT[place + 1 :])
    with pytest.raises(InputError, match="saved: "):
        opened(tmp_path_factory.mktemp("damage"), damaged)


def test_a_newer_file_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        newer = storage.pack("model", {}, {})
    with pytest.raises(InputError, match=r"newer penchant.*Upgrade"):
        opened(tmp_path, newer)


def test_the_wrong_kind_of_file_is_named(tmp_path):
    with pytest.raises(InputError, match="a 'model' file, where a 'people' file is needed"):
        opened(tmp_path, CONTENT, "people")


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        with storage.replacing(tmp_path / "kept") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "old"}
