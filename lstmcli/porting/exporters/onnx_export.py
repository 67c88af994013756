"""A model as an ONNX graph of standard operators."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from lstmcli import __version__
from lstmcli.errors import Error, errors_for_path
from lstmcli.network.activations import HARD_SIGMOID_SLOPES, SOFTMAXES
from lstmcli.network.layers import LSTM, Bidirectional, Dense, LastStep, Layer, Recurrent
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.base import Shape
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.layers.global_pool import MaxOfSteps, MeanOfSteps
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.lstm import reorder_gates
from lstmcli.network.layers.pool1d import AveragePool1D, MaxPool1D
from lstmcli.network.layers.repeat import Repeat
from lstmcli.network.layers.reverse import Reverse
from lstmcli.network.layers.scale import Scale
from lstmcli.network.layers.sliding import Sliding
from lstmcli.network.layers.sub_windows import SubWindows
from lstmcli.network.model import Model

GATE_ORDER = "iofg"
ACTIVATION_OPERATORS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "softmax": "Softmax",
    "log_softmax": "LogSoftmax",
    **dict.fromkeys(HARD_SIGMOID_SLOPES, "HardSigmoid"),
}
_OPSET, _IR_VERSION = 13, 7  # from 2020, so that old runtimes can load it
_END = 2**31 - 1  # of a slice


class _Graph:
    """A chain of nodes. A sequence's axes are turned only when an operator needs that."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape  # of the value so far, for one sample of some number of steps
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.x = "input"  # the value so far
        self.axes = "nsf"  # its samples, steps and features, in their order
        self._counts: Counter[str] = Counter()

    def add(self, operator: str, *inputs: NDArray[Any] | str, **attributes: Any) -> str:
        """Apply an operator to the value so far, and to more values and constants."""
        name = f"{operator.lower()}{self._counts[operator]}"
        self._counts[operator] += 1
        names = [self.x]
        for index, given in enumerate(inputs):
            names.append(given if isinstance(given, str) else f"{name}.{index}")
            if not isinstance(given, str):
                self.constants.append(numpy_helper.from_array(given, names[-1]))
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        self.x = name
        return name

    def layers(self, layers: Iterable[Layer]) -> None:
        for layer in layers:
            if type(layer) not in _WRITERS:
                raise Error(f"a {layer.TYPE} layer cannot be written as ONNX")
            shape = layer.output_shape(self.shape)
            _WRITERS[type(layer)](self, layer)
            self.shape = shape

    def turn(self, axes: str) -> None:
        if axes != self.axes:
            self.add("Transpose", perm=[self.axes.index(axis) for axis in axes])
            self.axes = axes

    def turn_features_last(self) -> None:
        self.turn("nsf" if self.axes == "nfs" else self.axes)

    def turn_samples_first(self) -> None:
        self.turn("nf" if self.axes == "nf" else "nsf")

    def slice(self, axis: str, start: int, end: int, step: int = 1) -> str:
        return self.add("Slice", *map(_integers, (start, end, self.axes.index(axis), step)))

    def take_step(self, step: int) -> str:
        axis, self.axes = self.axes.index("s"), "nf"
        return self.add("Gather", np.array(step, np.int64), axis=axis)

    def merge(self, forward: str, backward: str, merge: str) -> None:
        self.x = forward
        if merge == "concat":
            self.add("Concat", backward, axis=-1)
        else:
            self.add("Mul" if merge == "mul" else "Add", backward)
        if merge == "ave":
            self.add("Mul", np.array(0.5, np.float32))


def _integers(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)


def _add_recurrent(graph: _Graph, layer: Recurrent, direction: str | None = None) -> None:
    graph.turn("snf")
    arrays, settings = [layer.kernel, layer.recurrent_kernel, layer.bias], _settings(layer)
    second_bias = np.zeros_like(layer.bias)
    if isinstance(layer, GRU):
        second_bias[2 * layer.units :] = layer.recurrent_bias
        settings["linear_before_reset"] = int(layer.reset_after)
    else:
        arrays = [reorder_gates(array, layer.GATES, GATE_ORDER) for array in arrays]
    w, r, b = (array.T[None] for array in (*arrays[:2], np.hstack([arrays[2], second_bias])))
    graph.add(layer.TYPE.upper(), w, r, b, direction=direction, **settings)
    graph.add("Squeeze", _integers(1))  # the axis of directions


def _add_bidirectional(graph: _Graph, layer: Bidirectional) -> None:
    """As two nodes, since the directions may differ in kind and size."""
    graph.turn("snf")
    x = graph.x
    _add_recurrent(graph, layer.forward)
    forward, graph.x = graph.x, x
    _add_recurrent(graph, layer.backward, "reverse")
    graph.merge(forward, graph.x, layer.merge)


def _add_last_step(graph: _Graph, layer: LastStep) -> None:
    """A recurrent node just before it gives Y_h, its last step, in place of Y."""
    if [node.op_type for node in graph.nodes[-2:]] not in (["LSTM", "Squeeze"], ["GRU", "Squeeze"]):
        graph.take_step(-1)
        return
    graph.nodes[-2].output.insert(0, "")
    graph.constants[-1] = numpy_helper.from_array(_integers(0), graph.constants[-1].name)
    graph.axes = "nf"


def _add_final_states(graph: _Graph, layer: FinalStates) -> None:
    whole, halves, split = (graph.x, graph.axes), [], layer.forward_units
    for step, start, end in (-1, 0, split), (0, split, _END):
        graph.x, graph.axes = whole
        graph.take_step(step)
        halves.append(graph.slice("f", start, end))
    graph.merge(halves[0], halves[1], layer.merge)


def _add_global_pool(graph: _Graph, layer: MeanOfSteps | MaxOfSteps) -> None:
    operator = "ReduceMean" if isinstance(layer, MeanOfSteps) else "ReduceMax"
    graph.add(operator, axes=[graph.axes.index("s")], keepdims=0)
    graph.axes = "nf"


def _add_flatten(graph: _Graph, layer: Flatten) -> None:
    graph.turn("nsf")
    graph.add("Flatten")
    graph.axes = "nf"


def _add_reverse(graph: _Graph, layer: Reverse) -> None:
    graph.slice("s", -1, -_END, -1)


def _add_repeat(graph: _Graph, layer: Repeat) -> None:
    graph.add("Unsqueeze", _integers(1))
    graph.add("Tile", _integers(1, layer.steps, 1))
    graph.axes = "nsf"


def _add_sub_windows(graph: _Graph, layer: SubWindows) -> None:
    """The sub-windows go through its layers as samples of their own."""
    graph.turn("nsf")
    graph.shape = layer.window, graph.shape[-1]
    cut = graph.add("Reshape", _integers(0, -1, *graph.shape))  # which fails on a part of one
    graph.add("Shape")
    counts = graph.add("Slice", _integers(0), _integers(2))
    graph.x = cut
    graph.add("Reshape", _integers(-1, *graph.shape))
    graph.layers(layer.layers)
    vectors, graph.x = graph.x, counts
    shape, graph.x = graph.add("Concat", _integers(*graph.shape), axis=0), vectors
    graph.add("Reshape", shape)
    graph.axes = "nsf"


def _add_input_skip(graph: _Graph, layer: InputSkip) -> None:
    graph.turn_samples_first()
    skipped = graph.x, graph.axes
    graph.layers(layer.layers)
    graph.turn_samples_first()
    inner, inner_axes = graph.x, graph.axes
    graph.x, graph.axes = skipped
    if graph.axes != inner_axes:
        graph.take_step(-1)
    if layer.feature is not None:
        graph.slice("f", layer.feature, layer.feature + 1)
    graph.add("Add", inner)


def _add_activation(graph: _Graph, layer: Activation | Conv1D | Dense) -> None:
    if layer.activation in SOFTMAXES:
        graph.turn_features_last()
    if operator := ACTIVATION_OPERATORS.get(layer.activation):
        graph.add(operator, alpha=HARD_SIGMOID_SLOPES.get(layer.activation))


def _add_dense(graph: _Graph, layer: Dense) -> None:
    graph.turn_features_last()
    if graph.axes == "nf":
        graph.add("Gemm", layer.kernel, layer.bias)
    else:
        graph.add("MatMul", layer.kernel)
        graph.add("Add", layer.bias)
    _add_activation(graph, layer)


def _add_scale(graph: _Graph, layer: Scale) -> None:
    graph.turn_features_last()
    for operator, array in zip(("Sub", "Mul", "Add"), layer.weights.values(), strict=True):
        graph.add(operator, array)


def _window(layer: Sliding) -> dict[str, Any]:
    padding = {"auto_pad": "SAME_UPPER"} if layer.padding == "same" else {"pads": layer.padding}
    return {"kernel_shape": [len(layer.taps)], "strides": [layer.stride], **padding}


def _begin_windows(graph: _Graph, layer: Sliding) -> None:
    """ONNX does not say what "same" means when steps are left over after the last window, and
    ONNX Runtime then shifts every window. So those steps are cut off first."""
    graph.turn("nfs")
    if layer.padding != "same" or layer.stride <= layer.span:
        return
    x = graph.x
    graph.add("Shape")
    graph.add("Gather", _integers(2))
    graph.add("Sub", _integers(1))
    graph.add("Div", _integers(layer.stride))
    graph.add("Mul", _integers(layer.stride))  # where the last window starts
    end, graph.x = graph.add("Add", _integers(layer.span)), x
    graph.add("Slice", _integers(0), end, _integers(2))


def _add_convolution(graph: _Graph, layer: Conv1D) -> None:
    _begin_windows(graph, layer)
    graph.add("Conv", layer.kernel.T, layer.bias, dilations=[layer.dilation], **_window(layer))
    _add_activation(graph, layer)


def _add_pool(graph: _Graph, layer: MaxPool1D | AveragePool1D) -> None:
    _begin_windows(graph, layer)
    if isinstance(layer, AveragePool1D):
        graph.add("AveragePool", count_include_pad=int(layer.counts_padding), **_window(layer))
    else:
        graph.add("MaxPool", **_window(layer))


_WRITERS: dict[type[Layer], Callable[[_Graph, Any], None]] = {
    Activation: _add_activation,
    AveragePool1D: _add_pool,
    Bidirectional: _add_bidirectional,
    Conv1D: _add_convolution,
    Dense: _add_dense,
    FinalStates: _add_final_states,
    Flatten: _add_flatten,
    GRU: _add_recurrent,
    InputSkip: _add_input_skip,
    LastStep: _add_last_step,
    LSTM: _add_recurrent,
    MaxOfSteps: _add_global_pool,
    MaxPool1D: _add_pool,
    MeanOfSteps: _add_global_pool,
    Repeat: _add_repeat,
    Reverse: _add_reverse,
    Scale: _add_scale,
    SubWindows: _add_sub_windows,
}


def write(model: Model) -> bytes:
    graph = _Graph((model.takes.shape[0] or model.fewest_steps, model.inputs))
    graph.add("Sub", np.array(model.mean, np.float32))
    graph.add("Div", np.array(model.std, np.float32))
    with errors_for_path(model.name):
        graph.layers(model.layers)
    graph.turn_samples_first()
    graph.nodes[-1].output[0] = "output"

    declare, floats = helper.make_tensor_value_info, TensorProto.FLOAT
    is_fixed = any(isinstance(layer, Flatten) for layer in model.chain)
    steps = (model.takes.shape[0] or model.fewest_steps) if is_fixed else "steps"
    value = model.input_name if model.takes.kind == "digit" else "unscaled values"
    taken = declare("input", floats, ["N", steps, model.inputs], value)
    shape: list[str | int] = ["N", *["output_steps"] * ("s" in graph.axes), model.outputs]
    given = declare("output", floats, shape, ", ".join(map(ascii, model.labels)))
    exported = helper.make_model(
        helper.make_graph(graph.nodes, "lstm", [taken], [given], graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="lstmcli",
        producer_version=__version__,
    )
    return bytes(exported.SerializeToString())


def _settings(layer: Recurrent) -> dict[str, Any]:
    lines = {"linear": (1.0, 0.0)} | {name: (a, 0.5) for name, a in HARD_SIGMOID_SLOPES.items()}
    used = [lines[name] for name in layer.activations if name in lines]
    return {
        "hidden_size": layer.units,
        "activations": [ACTIVATION_OPERATORS.get(name, "Affine") for name in layer.activations],
        "activation_alpha": [alpha for alpha, _ in used] or None,
        "activation_beta": [beta for _, beta in used] or None,
    }
