"""The saved-file container, and writing files so that they are whole or absent.

A container is a signature, a length, a JSON header, raw little-endian arrays and a CRC-32. Nothing
in it is compressed or executed, so loading takes no more memory than the file is long.
"""

import json
import math
import os
import re
import struct
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from penchant.errors import InputError

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 1
SIGNATURE = b"PENCHANT"
PREFIX = struct.Struct("<8sII")  # signature, format version, header length
CHECKSUM = struct.Struct("<I")
ARRAY_TYPES = ("<f4", "<f8", "<i4", "<i8")


def check_writable(path: PathLike) -> None:
    """Refuse a target before the work that would fill it is done."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{path}: this is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {target.parent} does not exist. Create it, or choose another place.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"{path}: the folder {target.parent} is not writable. Choose another place.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` only if the block completes."""
    check_writable(path)
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: this is not an ordinary file. Give the name of a file to write.")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.touch()
        if target.exists():
            draft.chmod(target.stat().st_mode)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot write the file ({error.strerror or error}).") from error
    finally:
        draft.unlink(missing_ok=True)


def pack(kind: str, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    stored = {name: np.asarray(array, array.dtype.newbyteorder("<")) for name, array in arrays.items()}
    index = [[name, array.dtype.str, array.shape] for name, array in stored.items()]
    header = json.dumps({"kind": kind, "settings": settings, "arrays": index}, allow_nan=False).encode()
    parts = [PREFIX.pack(SIGNATURE, FORMAT_VERSION, len(header)), header, *(a.tobytes() for a in stored.values())]
    body = b"".join(parts)
    return body + CHECKSUM.pack(zlib.crc32(body))


def save(path: PathLike, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def kind_of(path: PathLike) -> str:
    """What a file says that it holds, or nothing if it is no container. The kind is the first thing in its header."""
    with suppress(OSError), Path(path).expanduser().open("rb") as file:
        if found := re.match(rb'\{"kind": "([a-z ]+)"', file.read(PREFIX.size + 64)[PREFIX.size :]):
            return found[1].decode()
    return ""


@contextmanager
def opening(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Give a container's settings and arrays. If the block finds them malformed, the file is called damaged."""
    content = _read_signed(path, kind)
    try:
        _, version, header_length = PREFIX.unpack_from(content)
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path}: saved by a newer penchant (format {version}; this one reads up to {FORMAT_VERSION}). "
                "Upgrade penchant to open it."
            )
        body = memoryview(content)[: -CHECKSUM.size]
        if CHECKSUM.unpack_from(content, len(body)) != (zlib.crc32(body),):
            raise ValueError("its checksum is wrong")
        header = json.loads(bytes(body[PREFIX.size : PREFIX.size + header_length]))
        if header["kind"] != kind:
            raise InputError(f"{path}: this is a {header['kind']!r} file, where a {kind!r} file is needed.")
        yield header["settings"], _arrays(header["arrays"], body[PREFIX.size + header_length :])
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, struct.error) as error:
        raise InputError(f"{path}: the {kind} file is damaged ({error}). Restore a copy, or make it again.") from error


def _read_signed(path: PathLike, kind: str) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            if file.read(len(SIGNATURE)) != SIGNATURE:
                raise InputError(f"{path}: not a penchant {kind} file. Check the path and the order of the arguments.")
            return SIGNATURE + file.read()
    except OSError as error:
        raise InputError(f"{path}: cannot read the {kind} file ({error.strerror}). Check the path.") from error


def _arrays(index: list[Any], data: memoryview) -> dict[str, np.ndarray]:
    arrays, offset = {}, 0
    for name, dtype, shape in index:
        if dtype not in ARRAY_TYPES or min(shape, default=0) < 0:
            raise ValueError(f"array {name!r} has an impossible type or shape")
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape).copy()
        offset += arrays[name].nbytes
        if not np.isfinite(arrays[name]).all():
            raise ValueError(f"array {name!r} is not finite")
    return arrays
