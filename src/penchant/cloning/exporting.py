"""A policy as an ONNX graph, from raw observations to actions."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from penchant.cloning.binding import Binding
from penchant.cloning.inputs import REACH, Inputs
from penchant.cloning.network import LEAK
from penchant.cloning.outputs import COMPONENTS, NARROWEST, Amounts, Labels, Outputs
from penchant.errors import InputError, extra

OPSETS, IR_VERSION = {"": 18, "ai.onnx.ml": 2}, 8


class _Graph:
    """`graph.Add(a, b)` adds a node and gives its output's name. Arguments that are not names become constants."""

    def __init__(self) -> None:
        self.onnx = extra("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.ends: dict[bool, list[Any]] = {True: [], False: []}

    def __getattr__(self, operator: str) -> Any:
        def node(*arguments: Any, name: str = "", domain: str = "", **attributes: Any) -> str:
            names, output = (
                [each if isinstance(each, str) else self.constant(each) for each in arguments],
                f"/{len(self.nodes)}",
            )
            self.nodes.append(
                self.onnx.helper.make_node(operator, names, [name or output], domain=domain, **attributes)
            )
            return name or output

        return node

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(object) if array.dtype.kind == "U" else array
        self.constants.append(self.onnx.numpy_helper.from_array(array, f"/constant {len(self.constants)}"))
        return str(self.constants[-1].name)

    def kind(self, dtype: Any) -> int:
        return int(
            self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(object if np.dtype(dtype).kind == "U" else dtype))
        )

    def cast(self, value: str, dtype: Any) -> str:
        return str(self.Cast(value, to=self.kind(dtype)))

    def declared(self, is_input: bool, name: str, dtype: Any, shape: tuple[int, ...]) -> str:
        self.ends[is_input].append(self.onnx.helper.make_tensor_value_info(name, self.kind(dtype), ["batch", *shape]))
        return name

    def columns(self, value: str, low: int, high: int) -> str:
        return str(self.Slice(value, [low], [high], [1]))


def exported(
    inputs: Inputs, outputs: Outputs, weights: Mapping[str, np.ndarray], binding: Binding | None, person: int
) -> bytes:
    graph = _Graph()
    rows = _of_columns(graph, inputs) if binding is None else _of_observation(graph, binding)
    centres, scales, lows, counts, firsts = inputs.arrays
    gaps = graph.IsNaN(rows)
    levels = graph.Add(graph.Min(graph.Max(graph.Sub(rows, lows), 0.0), counts - 1), firsts)
    codes = graph.cast(graph.Where(gaps, firsts + counts, graph.Mul(levels, 1.0 * (counts > 0))), np.int64)
    numbers = graph.Where(gaps, 0.0, graph.Min(graph.Max(graph.Div(graph.Sub(rows, centres), scales), -REACH), REACH))
    numbers, own = graph.cast(numbers, np.float32), inputs.encoded(lows[None], person)[1][0, 0]

    coded = graph.ReduceSum(graph.Gather(weights["codes"], codes), [1], keepdims=0)
    hidden = graph.Add(graph.Gemm(numbers, weights["numbers"], weights["first"] + weights["codes"][own]), coded)
    hidden = graph.Gemm(graph.LeakyRelu(hidden, alpha=LEAK), weights["hidden"], weights["second"])
    figures = graph.Gemm(graph.LeakyRelu(hidden, alpha=LEAK), weights["actions"], weights["third"])
    if "linear" in weights:
        figures = graph.Add(figures, graph.MatMul(numbers, weights["linear"]))
    action, dtype = (
        _labels(graph, outputs, figures) if isinstance(outputs, Labels) else _amounts(graph, outputs, figures)
    )
    graph.Reshape(action, [-1, *outputs.shape], name=graph.declared(False, "action", dtype, outputs.shape))

    if len({each.name for ends in graph.ends.values() for each in ends}) < sum(map(len, graph.ends.values())):
        raise InputError("A column named 'action' or 'probabilities' cannot be exported. Rename it, and clone again.")
    helper = graph.onnx.helper
    whole = helper.make_graph(graph.nodes, "policy", graph.ends[True], graph.ends[False][::-1], graph.constants)
    opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
    return bytes(
        helper.make_model(
            whole, opset_imports=opsets, ir_version=IR_VERSION, producer_name="penchant"
        ).SerializeToString()
    )


def _of_columns(graph: _Graph, inputs: Inputs) -> str:
    columns = []
    for column in inputs.columns:
        values = graph.declared(True, column.name, str if column.labels else np.float64, ())
        if column.labels:
            places = {"keys_strings": column.labels, "values_floats": np.arange(column.count, dtype=float).tolist()}
            values = graph.cast(
                graph.LabelEncoder(values, domain="ai.onnx.ml", default_float=np.nan, **places), np.float64
            )
        columns.append(graph.Reshape(values, [-1, 1]))
    return str(graph.Concat(*columns, axis=1))


def _of_observation(graph: _Graph, binding: Binding) -> str:
    blocks, remaining = [], list(binding.observations.columns)
    for part in binding.observations.parts:
        width = len(part.digits) or math.prod(part.shape)
        whole, remaining = all(column.count for column in remaining[:width]), remaining[width:]
        name = "_".join(
            map(str, part.path if part.path and isinstance(part.path[0], str) else ("observation", *part.path))
        )
        values = graph.Reshape(
            graph.declared(True, name, np.int64 if whole else np.float32, part.shape), [-1, math.prod(part.shape)]
        )
        if part.digits:
            values = graph.Mod(graph.Div(values, [math.prod(part.digits[i + 1 :]) for i in range(width)]), part.digits)
        blocks.append(graph.cast(values, np.float64))
    return str(graph.Gather(graph.Concat(*blocks, axis=1), binding.order, axis=1))


def _labels(graph: _Graph, outputs: Labels, figures: str) -> tuple[str, Any]:
    each = [graph.columns(figures, low, high) for low, high in pairwise(outputs.edges)]
    graph.Concat(
        *map(graph.Softmax, each), axis=1, name=graph.declared(False, "probabilities", np.float32, (outputs.size,))
    )
    picks = (
        graph.Gather(labels, graph.ArgMax(logits, axis=1)) for labels, logits in zip(outputs.parts, each, strict=True)
    )
    return graph.Concat(*picks, axis=1), np.asarray(outputs.parts[0]).dtype


def _amounts(graph: _Graph, outputs: Amounts, figures: str) -> tuple[str, Any]:
    """The mean of the component whose mean is likeliest, as `Density.mode` gives it."""
    dimensions, narrowest = len(outputs.lows), np.float32(NARROWEST)
    edges = COMPONENTS * np.array([0, 1, 1 + dimensions, 1 + 2 * dimensions])
    shares, means, spreads = (
        graph.Reshape(graph.columns(figures, low, high), [0, 1, COMPONENTS, -1]) for low, high in pairwise(edges)
    )
    log_spreads = graph.Add(graph.Softplus(graph.Sub(spreads, narrowest)), narrowest)
    errors = graph.Div(graph.Sub(graph.Transpose(means, perm=[0, 2, 1, 3]), means), graph.Exp(log_spreads))
    misfit = graph.ReduceSum(graph.Add(graph.Mul(graph.Mul(errors, errors), np.float32(0.5)), log_spreads), [3])
    best = graph.ArgMax(graph.ReduceLogSumExp(graph.Sub(shares, misfit), [2, 3], keepdims=0), axis=1)
    mode = graph.cast(graph.GatherND(graph.Reshape(means, [0, COMPONENTS, -1]), best, batch_dims=1), np.float64)
    amounts = graph.Min(
        graph.Max(graph.Add(graph.Mul(mode, outputs.scales), outputs.centres), outputs.lows), outputs.highs
    )
    return graph.cast(amounts, np.float32), np.float32
