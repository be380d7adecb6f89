"""Named arrays as one. Each array that crosses into compiled code costs microseconds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Packing:
    """Arrays lie end to end along the first axis. Any further axes, such as lanes, are kept."""

    shapes: tuple[tuple[str, tuple[int, ...]], ...]

    @classmethod
    def of(cls, shapes: Shapes) -> "Packing":
        return cls(tuple(sorted(shapes.items())))

    @property
    def size(self) -> int:
        return sum(math.prod(shape) for _, shape in self.shapes)

    def pack(self, arrays: Mapping[str, Any], empty: Any) -> Any:
        """`empty` is a packed array of no rows: it gives the further axes, and the array library."""
        parts = [arrays[name].reshape(math.prod(shape), *empty.shape[1:]) for name, shape in self.shapes]
        return empty.__array_namespace__().concat([empty, *parts])

    def unpack(self, packed: Any) -> dict[str, Any]:
        arrays, start = {}, 0
        for name, shape in self.shapes:
            end = start + math.prod(shape)
            arrays[name], start = packed[start:end].reshape(shape + packed.shape[1:]), end
        return arrays
