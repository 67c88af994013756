"""From an ONNX node, and the tags and constants that reach it, to the tags that it gives."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import TensorProto

from lstmcli.errors import Error
from lstmcli.network.activations import SOFTMAXES
from lstmcli.porting.importers.draft import Array
from lstmcli.porting.importers.obstacles import LOOK_UP_OUTSIDE, Unsupported, unsupported
from lstmcli.porting.importers.onnx import onnx_recurrent, onnx_windows
from lstmcli.porting.importers.onnx.onnx_file import Node
from lstmcli.porting.importers.onnx.onnx_shapes import MOVES, ON_CONSTANTS, check_tensor_size
from lstmcli.porting.importers.onnx.onnx_tags import Run, is_data

_MERGES = {"Add": "sum", "Mul": "mul"}


def apply(run: Run, node: Node, inputs: list[Any]) -> list[Array]:
    operator, attributes = node.operator, node.attributes
    data = [index for index, value in enumerate(inputs) if is_data(value)]
    if operator in MOVES and data in ([], [*range(len(inputs) if operator == "Concat" else 1)]):
        if operator == "Split":
            return list(MOVES[operator](*inputs, **attributes | {"num_outputs": len(node.outputs)}))
        return [MOVES[operator](*inputs, **attributes)]
    if operator in ON_CONSTANTS and not data:
        return [ON_CONSTANTS[operator](*inputs, **attributes)]
    if operator in _MERGES and len(data) == 2:
        return [_merge(run, operator, *inputs)]
    takes_any = operator in onnx_recurrent.TITLES or (_LAYERS.get(operator) is _arithmetic)
    fits = operator in _LAYERS and (data == [0] or takes_any)
    if fits and (results := _LAYERS[operator](run, node, *inputs)):
        return results
    if operator == "Gather" and data == [1]:
        raise unsupported("an embedding (the ONNX operator Gather)", LOOK_UP_OUTSIDE)
    joins = "joining two branches" if len(data) > 1 else "as this graph uses it"
    raise unsupported(f"the ONNX operator {operator}, {joins},")


def _merge(run: Run, operator: str, left: Array, right: Array) -> Array:
    with suppress(Unsupported):
        if (merged := run.merge(left, right, _MERGES[operator])) is not None:
            return merged
    with suppress(Error):
        if operator == "Add" and (added := run.skip(left, right)) is not None:
            return added
    raise unsupported(f"the ONNX operator {operator}, joining two branches,")


def _dense(run: Run, node: Node, x: Array, kernel: Array, bias: Any = None) -> list[Array]:
    gemm = node.attributes
    x, kernel = x.T if gemm.get("transA") else x, kernel.T if gemm.get("transB") else kernel
    x, draft, units = run.rows(x, "MatMul or Gemm")
    if kernel.ndim != 2:
        return []
    check_tensor_size(max(x.nbytes // x.shape[-1], 8 * draft.width) * kernel.shape[1])
    placed = np.zeros((draft.width, kernel.shape[1]))  # x may have only some units, in any order
    np.add.at(placed, units, gemm.get("alpha", 1) * kernel)
    draft = draft.dense(placed)
    y = run.advance(x[..., :1], draft).repeat(draft.width, axis=-1)
    y["unit"] = np.arange(draft.width)
    add = node._replace(operator="Add", attributes={})
    return [y] if bias is None else _arithmetic(run, add, y, gemm.get("beta", 1) * bias)


def _activate(run: Run, node: Node, x: Array) -> list[Array]:
    settings = dict(node.attributes)
    axis = settings.pop("axis", -1 if run.opset >= 13 else 1)
    name = onnx_recurrent.activation(node.operator, **settings)
    if name not in SOFTMAXES:
        x, draft = run.source(x)
        return [run.advance(x, draft.activate(name))]
    # A softmax used to run over all the axes from `axis` on.
    rows = np.moveaxis(x, axis, -1) if run.opset >= 13 else MOVES["Flatten"](x, axis)
    rows, draft, units = run.rows(rows, node.operator)
    if sorted(units) != list(range(draft.width)):
        raise unsupported(f"{node.operator} over anything but the units of one step")
    y = run.advance(rows, draft.activate(name))
    return [np.moveaxis(y, -1, axis) if run.opset >= 13 else y.reshape(x.shape)]


def _arithmetic(run: Run, node: Node, left: Array, right: Array) -> list[Array]:
    """A constant becomes a scaling, or part of the layer before."""
    if node.attributes or is_data(left) == is_data(right):
        return []
    x, constant = (left, right) if is_data(left) else (right, left)
    x, draft, [k] = run.by_unit(x, f"the ONNX operator {node.operator}", constant)
    forms: dict[str, Any] = {"Add": (1, k), "Mul": (k, 0), "Sub": (-1, k)}  # scale, offset
    if is_data(left):
        forms |= {"Sub": (1, -k)} | ({"Div": (1 / k, 0)} if constant.dtype.kind == "f" else {})
    return [run.advance(x, draft.rescale(*forms[node.operator]))] if node.operator in forms else []


def _batch_normalisation(run: Run, node: Node, x: Array, *arrays: Array) -> list[Array]:
    if node.attributes.get("training_mode") or any(node.outputs[1:]):
        raise unsupported("batch normalisation in training mode", "call eval() before the export")
    along_axis_1 = (array.reshape(-1, *[1] * (x.ndim - 2)) for array in arrays)
    x, draft, (scale, offset, mean, variance) = run.by_unit(x, node.operator, *along_axis_1)
    scale = scale / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return [run.advance(x, draft.normalise(mean, scale, offset))]


def _dropout(run: Run, node: Node, x: Array, ratio: Any = 0, training: Any = False) -> list[Array]:
    return [] if training else [x]


def _cast(run: Run, node: Node, x: Array) -> list[Array]:
    return [x] if node.attributes["to"] in (TensorProto.FLOAT, TensorProto.DOUBLE) else []


# Each takes the run, the node and its inputs. It gives the node's outputs, or nothing if the node
# is not used as a layer.
_LAYERS: dict[str, Callable[..., list[Array]]] = {
    **dict.fromkeys(onnx_recurrent.TITLES, onnx_recurrent.recurrent),
    **dict.fromkeys(["Gemm", "MatMul"], _dense),
    **dict.fromkeys(onnx_recurrent.ACTIVATIONS, _activate),
    **dict.fromkeys(["Add", "Sub", "Mul", "Div"], _arithmetic),
    "BatchNormalization": _batch_normalisation,
    "Pad": onnx_windows.pad,
    "Conv": onnx_windows.convolution,
    **dict.fromkeys(["MaxPool", "AveragePool"], onnx_windows.pool),
    **dict.fromkeys(onnx_windows.REDUCTIONS, onnx_windows.reduce),
    "Dropout": _dropout,
    "Cast": _cast,
}
OPERATORS = {*MOVES, *ON_CONSTANTS, *_LAYERS}
