"""A model as an ONNX graph of standard operators."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from lstmcli import __version__
from lstmcli.network.activations import HARD_SIGMOID_SLOPES
from lstmcli.network.layers import LSTM
from lstmcli.network.layers.lstm import GATES, reorder_gates
from lstmcli.network.model import Model
from lstmcli.porting.importers.draft import Array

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


def write(model: Model) -> bytes:
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def add(operator: str, name: str, x: str, *arrays: Array, **attributes: Any) -> str:
        names = [f"{name}.{index}" for index in range(len(arrays))]
        constants.extend(map(numpy_helper.from_array, arrays, names))
        nodes.append(helper.make_node(operator, [x, *names], [name], name, **attributes))
        return name

    x = add("Sub", "centred", "input", np.array(model.mean, np.float32))
    x = add("Div", "scaled", x, np.array(model.std, np.float32))
    x = add("Transpose", "steps_first", x, perm=[1, 0, 2])
    for index, lstm in enumerate(model.lstms):
        w, r, b = (
            reorder_gates(array, GATES, GATE_ORDER).T[None]
            for array in (lstm.kernel, lstm.recurrent_kernel, lstm.bias)
        )
        x = add(
            "LSTM", f"lstm{index}", x, w, r, np.hstack([b, np.zeros_like(b)]), **_settings(lstm)
        )
        is_last = index == len(model.lstms) - 1
        if is_last:
            nodes[-1].output.insert(0, "")  # take Y_h, the last step, and not Y
        directions_axis = np.array([0 if is_last else 1], np.int64)
        x = add("Squeeze", f"h{index}", x, directions_axis)
    for index, dense in enumerate(model.denses):
        x = add("Gemm", f"dense{index}", x, dense.kernel, dense.bias)
        if operator := ACTIVATION_OPERATORS.get(dense.activation):
            x = add(
                operator, f"activation{index}", x, alpha=HARD_SIGMOID_SLOPES.get(dense.activation)
            )
    nodes[-1].output[0] = "output"

    declare, floats = helper.make_tensor_value_info, TensorProto.FLOAT
    taken = declare("input", floats, ["N", "steps", model.inputs], "pixel/255")
    given = declare("output", floats, ["N", model.outputs], ", ".join(map(ascii, model.labels)))
    exported = helper.make_model(
        helper.make_graph(nodes, "lstm", [taken], [given], constants),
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
