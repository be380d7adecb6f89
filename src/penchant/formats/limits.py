"""A small file can claim to hold a vast one. Such claims are refused before they are believed."""

from pathlib import Path

from penchant.errors import InputError

FREE_BYTES, MOST_EXPANSION = 1 << 28, 200


def allowance(path: Path) -> int:
    """How many bytes a file may unpack to."""
    return FREE_BYTES + MOST_EXPANSION * path.stat().st_size


def check_unpacked(size: int, path: Path) -> None:
    if size > allowance(path):
        raise InputError(
            f"{path}: it unpacks to more than the limit, which is {FREE_BYTES >> 20} MB plus {MOST_EXPANSION} times "
            "its own size. Save it uncompressed, or in parts."
        )
