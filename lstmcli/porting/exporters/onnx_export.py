"""A model as an ONNX graph of standard operators."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from lstmcli import __version__
from lstmcli.network.activations import HARD_SIGMOID_SLOPES
from lstmcli.network.layers import LSTM, Dense, LastStep, Layer
from lstmcli.network.layers.lstm import GATES, reorder_gates
from lstmcli.network.model import Model

PRODUCER = "lstmcli"
GATE_ORDER = "iofg"
ACTIVATION_OPERATORS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "softmax": "Softmax",
    **dict.fromkeys(HARD_SIGMOID_SLOPES, "HardSigmoid"),
}
_OPSET, _IR_VERSION = 13, 7  # from 2020, so that old runtimes can load it


class _Graph:
    """A chain of nodes. Sequences have their steps first, as ONNX's recurrent operators want."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, name: str, *arrays: NDArray[Any], **attributes: Any) -> None:
        x = self.nodes[-1].output[-1] if self.nodes else "input"
        names = [f"{name}.{index}" for index in range(len(arrays))]
        self.constants.extend(map(numpy_helper.from_array, arrays, names))
        self.nodes.append(helper.make_node(operator, [x, *names], [name], name, **attributes))


def _add_lstm(graph: _Graph, layer: LSTM, index: int) -> None:
    w, r, b = (reorder_gates(array, GATES, GATE_ORDER).T[None] for array in layer.weights.values())
    graph.add("LSTM", f"lstm{index}", w, r, np.hstack([b, np.zeros_like(b)]), **_settings(layer))
    graph.add("Squeeze", f"h{index}", np.array([1], np.int64))  # the axis of directions


def _add_last_step(graph: _Graph, layer: LastStep, index: int) -> None:
    """The recurrent node before it gives Y_h, its last step, in place of Y."""
    recurrent, squeeze = graph.nodes[-2], graph.nodes.pop()
    graph.constants.pop()
    recurrent.output.insert(0, "")
    graph.add("Squeeze", squeeze.name, np.array([0], np.int64))


def _add_dense(graph: _Graph, layer: Dense, index: int) -> None:
    graph.add("Gemm", f"dense{index}", layer.kernel, layer.bias)
    if operator := ACTIVATION_OPERATORS.get(layer.activation):
        graph.add(operator, f"activation{index}", alpha=HARD_SIGMOID_SLOPES.get(layer.activation))


# Each takes the layer's number among those of its kind.
_WRITERS: dict[type[Layer], Callable[[_Graph, Any, int], None]] = {
    LSTM: _add_lstm,
    LastStep: _add_last_step,
    Dense: _add_dense,
}


def write(model: Model) -> bytes:
    graph, counts = _Graph(), Counter[str]()
    graph.add("Sub", "centred", np.array(model.mean, np.float32))
    graph.add("Div", "scaled", np.array(model.std, np.float32))
    graph.add("Transpose", "steps_first", perm=[1, 0, 2])
    for layer in model.layers:
        _WRITERS[type(layer)](graph, layer, counts[layer.TYPE])
        counts[layer.TYPE] += 1
    graph.nodes[-1].output[0] = "output"

    declare, floats = helper.make_tensor_value_info, TensorProto.FLOAT
    taken = declare("input", floats, ["N", "steps", model.inputs], "pixel/255")
    given = declare("output", floats, ["N", model.outputs], ", ".join(map(ascii, model.labels)))
    exported = helper.make_model(
        helper.make_graph(graph.nodes, "lstm", [taken], [given], graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name=PRODUCER,
        producer_version=__version__,
    )
    return bytes(exported.SerializeToString())


def _settings(layer: LSTM) -> dict[str, Any]:
    lines = {"linear": (1.0, 0.0)} | {name: (a, 0.5) for name, a in HARD_SIGMOID_SLOPES.items()}
    used = [lines[name] for name in layer.activations if name in lines]
    return {
        "hidden_size": layer.units,
        "activations": [ACTIVATION_OPERATORS.get(name, "Affine") for name in layer.activations],
        "activation_alpha": [alpha for alpha, _ in used] or None,
        "activation_beta": [beta for _, beta in used] or None,
    }
