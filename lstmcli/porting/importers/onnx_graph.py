"""From an ONNX graph to layers.

Exporters wrap an LSTM in any number of reshapes, slices and transposes. In place of matching their
patterns, we run the graph on tags that say where each value came from. The operators that move
values move the tags, and each layer checks that the tags reach it in the right places."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto

from lstmcli.network.activations import HARD_SIGMOID_SLOPES
from lstmcli.network.layers.lstm import reorder_gates
from lstmcli.porting.exporters.onnx_export import ACTIVATION_OPERATORS, GATE_ORDER, PRODUCER
from lstmcli.porting.importers import onnx_file
from lstmcli.porting.importers.draft import Array, Draft, check_rows
from lstmcli.porting.importers.obstacles import (
    LOOK_UP_OUTSIDE,
    RETRAIN,
    Obstacles,
    Unsupported,
    unsupported,
)
from lstmcli.porting.importers.onnx_file import Graph, Node
from lstmcli.porting.importers.onnx_shapes import MOVES, ON_CONSTANTS, check_tensor_size

# `stage` is an index into _Run.stages: the layers that the value has been through.
_TAG = np.dtype([("stage", "i4"), ("sample", "i4"), ("step", "i4"), ("unit", "i4")])
_CELL_STATE = -1
_FREE_LENGTHS = (31, 37, 41, 43, 47)  # which no graph has built in by chance
_ACTIVATIONS = {operator: name for name, operator in ACTIVATION_OPERATORS.items()}
_USE_KERAS_FILE = "import the model's .keras or .h5 file instead"
_WAYS_ROUND = {
    "Loop": _USE_KERAS_FILE,
    "Scan": _USE_KERAS_FILE,
    "LogSoftmax": "export the model without it, as the best class stays the same",
    "ArgMax": "export the model without it, so that it gives its scores",
    **dict.fromkeys(
        ["QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "MatMulInteger"],
        "import the float model",
    ),
    "com.microsoft.DynamicQuantizeLSTM": "import the float model",
}


def read(path: Path) -> Draft:
    graph = onnx_file.load(path)
    obstacles = Obstacles()
    _check_nodes(graph, obstacles)
    if len(graph.inputs) != 1:
        what = f"a graph of {len(graph.inputs)} inputs ({', '.join(graph.inputs)})"
        obstacles.add(what, "export it with the sequence alone, and a zero initial state")
        obstacles.raise_any()
    [shape] = graph.inputs.values()
    draft = _follow(graph, _FREE_LENGTHS, obstacles)
    if 0 in shape and _folded(draft) != _folded(_follow(graph, _FREE_LENGTHS[1:], obstacles)):
        raise unsupported("arithmetic with the number of steps or samples")
    return draft


def _check_nodes(graph: Graph, obstacles: Obstacles) -> None:
    """Find the obstacles that show without following the graph."""
    operators = dict.fromkeys(node.operator for node in graph.nodes)
    for operator in operators:
        if operator not in _KNOWN:
            obstacles.add(f"the ONNX operator {operator}", _WAYS_ROUND.get(operator, RETRAIN))
    if not any(operator.endswith(("LSTM", "GRU", "RNN", "Loop", "Scan")) for operator in operators):
        obstacles.add("a graph with no LSTM operator", f"if it is unrolled, {_USE_KERAS_FILE}")
        obstacles.raise_any()
    for attributes in (node.attributes for node in graph.nodes if node.operator == "LSTM"):
        if (direction := attributes.get("direction", b"forward").decode()) != "forward":
            obstacles.add(f"a {direction} LSTM")
        if "clip" in attributes:
            obstacles.add("an LSTM with clip")
        if attributes.get("input_forget"):
            obstacles.add("an LSTM with input_forget")
        with obstacles.collect():
            _lstm_activations(attributes)


def _folded(draft: Draft) -> list[object]:
    """The numbers into which a graph's constants go."""
    return [draft.mean, draft.std, *(d.kernel.tobytes() + d.bias.tobytes() for d in draft.denses)]


def _follow(graph: Graph, free_lengths: tuple[int, ...], obstacles: Obstacles) -> Draft:
    [(name, shape)] = graph.inputs.items()
    free = iter(free_lengths)
    shape = [length or next(free) for length in shape]
    run = _Run(Draft("ONNX", takes_unit_pixels=graph.producer == PRODUCER), graph.opset, shape)
    values = graph.constants | {name: _tags(0, 1, 1, math.prod(shape)).reshape(shape)}
    unknown: set[str] = set()  # the values beyond an obstacle
    made = 0
    for node in graph.nodes:
        results = []
        if node.operator in _KNOWN and unknown.isdisjoint(node.inputs):
            with obstacles.collect():
                results = run.apply(node, [values[name] if name else None for name in node.inputs])
        if not results:
            unknown.update(filter(None, node.outputs))
        values.update(zip(node.outputs, map(np.asarray, results), strict=False))
        made += sum(np.asarray(result).nbytes for result in results)
        check_tensor_size(made // 4)  # all the graph's tensors together may be larger than one
    if unknown.isdisjoint(graph.outputs) and obstacles.found:
        with obstacles.collect():
            run.finish(*(values[name] for name in graph.outputs))
    obstacles.raise_any()
    return run.finish(*(values[name] for name in graph.outputs))


def _tags(stage: int, samples: int, steps: int, units: int) -> Array:
    check_tensor_size(samples * steps * units * _TAG.itemsize)
    tags = np.empty((samples, steps, units), _TAG)
    tags["stage"] = stage
    tags["sample"], tags["step"], tags["unit"] = np.indices(tags.shape, sparse=True)
    return tags


def _is_data(value: Array | None) -> bool:
    return value is not None and value.dtype == _TAG


def _activation(operator: str, alpha: float, beta: float) -> str:
    if operator == "HardSigmoid":
        for name, slope in HARD_SIGMOID_SLOPES.items():
            if math.isclose(alpha, slope, rel_tol=1e-6) and beta == 0.5:
                return name
    elif operator == "Affine" and (alpha, beta) == (1, 0):
        return "linear"
    elif operator in _ACTIVATIONS:
        return _ACTIVATIONS[operator]
    settings = f" with alpha {alpha:g} and beta {beta:g}" * (operator in ("HardSigmoid", "Affine"))
    raise unsupported(f"the activation {operator}{settings}")


def _lstm_activations(attributes: dict[str, Any]) -> list[str]:
    alphas, betas = (iter(attributes.get(f"activation_{name}", [])) for name in ("alpha", "beta"))
    spellings = {operator.lower(): operator for operator in [*_ACTIVATIONS, "Affine"]}
    names = []
    gate, candidate, cell = attributes.get("activations", [b"Sigmoid", b"Tanh", b"Tanh"])[:3]
    for given in (gate.decode(), candidate.decode(), cell.decode()):
        operator = spellings.get(given.lower(), given)
        # Only those that take an alpha and a beta use them up.
        takes = operator in ("HardSigmoid", "Affine")
        alpha, beta = (next(alphas, 0.2), next(betas, 0.5)) if takes else (0, 0)
        names.append(_activation(operator, alpha, beta))
    return names


class _Run:
    def __init__(self, start: Draft, opset: int, input_shape: list[int]) -> None:
        self.stages, self.opset, self.input_shape = [start], opset, input_shape
        self.samples = self.steps = 0  # as the first LSTM sees them

    def apply(self, node: Node, inputs: list[Any]) -> list[Array]:
        operator, attributes = node.operator, node.attributes
        data = [index for index, value in enumerate(inputs) if _is_data(value)]
        if operator in MOVES and data in ([], [*range(len(inputs) if operator == "Concat" else 1)]):
            if operator == "Split":
                attributes = attributes | {"num_outputs": len(node.outputs)}
                return list(MOVES[operator](*inputs, **attributes))
            return [MOVES[operator](*inputs, **attributes)]
        if operator in ON_CONSTANTS and not data:
            return [ON_CONSTANTS[operator](*inputs, **attributes)]
        if operator in _LAYERS and (results := _LAYERS[operator](self, node, inputs, data)):
            return results
        if operator == "Gather" and data == [1]:
            raise unsupported("an embedding (the ONNX operator Gather)", LOOK_UP_OUTSIDE)
        joins = "joining two branches" if len(data) > 1 else "as this graph uses it"
        raise unsupported(f"the ONNX operator {operator}, {joins},")

    def finish(self, output: Array, *others: Array) -> Draft:
        if not _is_data(output) or not self.samples:
            return self.stages[0]  # which has no LSTM layer, as the caller will say
        draft = self._draft(output)
        last_step = _tags(output["stage"].flat[0], self.samples, 1, draft.width)
        last_step["step"] = self.steps - 1
        if not np.array_equal(output.ravel(), last_step.ravel()):
            raise unsupported("an output that is not the last step's alone, whole and in order,")
        for other in filter(_is_data, others):
            stages = [self.stages[stage] for stage in np.unique(other["stage"]) if stage >= 0]
            if any(stage.denses or len(stage.layers) > len(draft.lstms) for stage in stages):
                raise unsupported("a second output that is not an LSTM's state")
        if others:
            draft = draft.note("its outputs after the first, which are states, are left out")
        if max(len(stage.layers) for stage in self.stages) > len(draft.layers):
            draft = draft.note("the layers that its output does not depend on are left out")
        return draft

    def _draft(self, x: Array) -> Draft:
        stage = int(x["stage"].flat[0])
        if (x["stage"] != stage).any():
            raise unsupported("joining the values of several layers")
        if stage == _CELL_STATE:
            raise unsupported("reading an LSTM's cell state")
        return self.stages[stage]

    def _next_stage(self, x: Array, draft: Draft) -> Array:
        self.stages.append(draft)
        tags = x.copy()
        tags["stage"] = len(self.stages) - 1
        return tags

    def _whole_rows(self, x: Array, what: str) -> Draft:
        """Check that the last axis of `x` holds all the units of one step of one sample."""
        draft = self._draft(x)
        if not draft.lstms:
            raise unsupported(f"{what} with no LSTM operator before it")
        mixed = any((x[field] != x[field][..., :1]).any() for field in ("sample", "step"))
        if mixed or x.shape[-1] != draft.width or (x["unit"] != np.arange(draft.width)).any():
            raise unsupported(f"{what} over anything but the units of one step")
        return draft

    def lstm(
        self, attributes: dict[str, Any], x: Array, w: Array, r: Array, *rest: Any
    ) -> list[Array]:
        b, lengths, h, c, peepholes = [*rest, *[None] * 5][:5]
        batch_first = attributes.get("layout", 0)
        if not _is_data(x) or any(map(_is_data, (w, r, *rest))):
            raise unsupported("an LSTM whose weights or initial state are computed")
        x = x if batch_first else x.swapaxes(0, 1)
        samples, steps, features = x.shape
        direction = attributes.get("direction", b"forward").decode()
        refused = {
            f"a {direction} LSTM": direction != "forward",
            "an LSTM with peepholes": np.any(peepholes),
            "an LSTM whose initial state is not zero": np.any(h) or np.any(c),
            "an LSTM with sequence_lens": lengths is not None and np.any(lengths != steps),
        }
        if found := [(what, RETRAIN) for what, applies in refused.items() if applies]:
            raise Unsupported(found)
        draft = self._sequences(x)
        [kernel], [recurrent] = w, r  # one direction
        if kernel.shape[1] != features:
            raise ValueError(f"an LSTM of {kernel.shape[1]} inputs is given {features}")
        halves = [] if b is None else np.split(b[0], 2)
        kernel, recurrent, *biases = (
            reorder_gates(array.T, GATE_ORDER) for array in (kernel, recurrent, *halves)
        )
        self.stages.append(draft.lstm(kernel, recurrent, biases, *_lstm_activations(attributes)))
        y = _tags(len(self.stages) - 1, samples, steps, len(recurrent))[:, :, None]
        y_h, y_c = y[:, -1], y[:, -1].copy()  # (samples, directions, units)
        y_c["stage"] = _CELL_STATE
        if batch_first:
            return [y, y_h, y_c]
        return [y.transpose(1, 2, 0, 3), y_h.swapaxes(0, 1), y_c.swapaxes(0, 1)]

    def _sequences(self, x: Array) -> Draft:
        """Check that `x` (samples, steps, features) is all of the stage before, in order."""
        draft = self._draft(x)
        if draft.lstms:
            if np.array_equal(x, _tags(x["stage"].flat[0], self.samples, self.steps, draft.width)):
                return draft
        elif not self.samples and x.size == math.prod(self.input_shape):
            self.samples, self.steps, features = x.shape
            check_rows(self.input_shape[1:], features)
            # The input's tags count its values in `unit`.
            counted, first = np.arange(x.size), self.input_shape[0]
            if self.samples in (1, first) and np.array_equal(x["unit"].ravel(), counted):
                return draft
            if self.steps == first and np.array_equal(x["unit"].swapaxes(0, 1).ravel(), counted):
                return draft.note("the first axis of its input is the steps, and not the samples")
        raise unsupported("an LSTM on input that is cut, reversed, transposed or shared")

    def dense(self, x: Array, kernel: Array, bias: Any = None, **gemm: Any) -> Array:
        x, kernel = x.T if gemm.get("transA") else x, kernel.T if gemm.get("transB") else kernel
        draft = self._whole_rows(x, "MatMul or Gemm").dense(gemm.get("alpha", 1) * kernel)
        check_tensor_size(x.nbytes // x.shape[-1] * draft.width)
        y = self._next_stage(x[..., :1], draft).repeat(draft.width, axis=-1)
        y["unit"] = np.arange(draft.width)
        return y if bias is None else self.arithmetic("Add", y, gemm.get("beta", 1) * bias)

    def activate(
        self, operator: str, x: Array, alpha: float = 0.2, beta: float = 0.5, axis: Any = None
    ) -> Array:
        if operator == "Softmax" and self.opset >= 13:
            self._whole_rows(np.moveaxis(x, -1 if axis is None else axis, -1), operator)
        elif operator == "Softmax":  # which used to run over all the axes from `axis` on
            self._whole_rows(MOVES["Flatten"](x, 1 if axis is None else axis), operator)
        return self._next_stage(x, self._draft(x).activate(_activation(operator, alpha, beta)))

    def arithmetic(self, operator: str, left: Array, right: Array) -> Array:
        """Fold a constant into the input's scaling, or into the Dense layer just before."""
        x, constant = (left, right) if _is_data(left) else (right, left)
        check_tensor_size(np.broadcast(x, constant).size * _TAG.itemsize)
        x, spread = np.broadcast_arrays(x, constant)
        draft = self._draft(x)
        # The constant for each unit; before the first LSTM, one for all.
        units = x["unit"] if draft.lstms else np.zeros(x.shape, int)
        k = np.ones(draft.width or 1)
        k[units] = spread
        forms: dict[str, Any] = {"Add": (1, k), "Mul": (k, 0), "Sub": (-1, k)}  # scale, offset
        if _is_data(left):
            forms |= {"Sub": (1, -k)} | ({"Div": (1 / k, 0)} if constant.dtype.kind == "f" else {})
        if operator in forms and (k[units] == spread).all():
            scale, offset = forms[operator]
            if not draft.lstms:
                return self._next_stage(
                    x, draft.rescale(np.sum(scale).item(), np.sum(offset).item())
                )
            if draft.denses and (last := draft.denses[-1]).activation == "linear":
                folded = {"kernel": last.kernel * scale, "bias": last.bias * scale + offset}
                return self._next_stage(x, draft.change_last(**folded))
        raise unsupported(f"the ONNX operator {operator}, other than as a bias or one input scale,")


# Each takes the node, its inputs, and the places of those that come from the graph's input. It
# gives the node's outputs, or nothing if the node is not used as a layer.
Layer = Callable[[_Run, Node, list[Any], list[int]], list[Array]]


def _lstm(run: _Run, node: Node, inputs: list[Any], data: list[int]) -> list[Array]:
    return run.lstm(node.attributes, *inputs)


def _dense(run: _Run, node: Node, inputs: list[Any], data: list[int]) -> list[Array]:
    return [run.dense(*inputs, **node.attributes)] if data == [0] else []


def _activate(run: _Run, node: Node, inputs: list[Any], data: list[int]) -> list[Array]:
    return [run.activate(node.operator, inputs[0], **node.attributes)] if data == [0] else []


def _arithmetic(run: _Run, node: Node, inputs: list[Any], data: list[int]) -> list[Array]:
    fits = len(data) == 1 and not node.attributes
    return [run.arithmetic(node.operator, *inputs)] if fits else []


def _dropout(run: _Run, node: Node, inputs: list[Any], data: list[int]) -> list[Array]:
    return inputs[:1] if data == [0] and not any(inputs[2:]) else []  # the third is training_mode


def _cast(run: _Run, node: Node, inputs: list[Any], data: list[int]) -> list[Array]:
    return inputs[:1] if node.attributes["to"] in (TensorProto.FLOAT, TensorProto.DOUBLE) else []


_LAYERS: dict[str, Layer] = {
    "LSTM": _lstm,
    **dict.fromkeys(["Gemm", "MatMul"], _dense),
    **dict.fromkeys(_ACTIVATIONS, _activate),
    **dict.fromkeys(["Add", "Sub", "Mul", "Div"], _arithmetic),
    "Dropout": _dropout,
    "Cast": _cast,
}
_KNOWN = {*MOVES, *ON_CONSTANTS, *_LAYERS}
