"""An ONNX file's nodes and constants, as plain Python and NumPy values."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from lstmcli.errors import Error
from lstmcli.network.model import check_size
from lstmcli.porting.importers.draft import Array
from lstmcli.porting.importers.limits import check_count, memory_limit
from lstmcli.porting.importers.obstacles import unsupported

_MAX_NODES = 100_000


class Node(NamedTuple):
    operator: str
    inputs: list[str]  # "" for one that is left out
    outputs: list[str]
    attributes: dict[str, Any]


Branch = list[Node]  # of an If, whose output is that of its last node


class Graph(NamedTuple):
    opset: int
    nodes: list[Node]
    constants: dict[str, Array]
    inputs: dict[str, list[int]]  # their shapes, with 0 for a free length
    outputs: list[str]


def load(path: Path) -> Graph:
    size = path.stat().st_size
    check_size(size - 10**6)  # the slack is for the graph
    with memory_limit(5 * size):  # the file, and its numbers in lists that grow by doubling
        model = onnx.load_model_from_string(path.read_bytes())
    graph = model.graph
    check_count(len(graph.node) + len(graph.initializer), _MAX_NODES, "nodes and tensors")
    tensors = [*graph.initializer, *(a.t for node in graph.node for a in node.attribute)]
    if any(length < 0 for tensor in tensors for length in tensor.dims):
        raise ValueError("a tensor has a negative length")
    check_size(4 * sum(math.prod(tensor.dims) for tensor in tensors))

    nodes = [_node(node, path.parent) for node in graph.node]
    constants = {tensor.name: _array(tensor, path.parent) for tensor in graph.initializer}
    inputs = {
        given.name: [max(0, length.dim_value) for length in given.type.tensor_type.shape.dim]
        for given in graph.input
        if given.name not in constants
    }
    opset = {entry.domain or "ai.onnx": entry.version for entry in model.opset_import}["ai.onnx"]
    outputs = [output.name for output in graph.output]
    return Graph(opset, nodes, constants, inputs, outputs)


def _node(node: onnx.NodeProto, folder: Path) -> Node:
    def value(attribute: onnx.AttributeProto) -> Any:
        given = helper.get_attribute_value(attribute)
        return _array(given, folder) if isinstance(given, TensorProto) else given

    operator = node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
    attributes = {attribute.name: value(attribute) for attribute in node.attribute}
    if operator == "If":
        attributes = {name: _branch(graph, folder) for name, graph in attributes.items()}
    return Node(operator, list(node.input), list(node.output), attributes)


def _branch(graph: onnx.GraphProto, folder: Path) -> Branch:
    """Only one that squeezes a value, or leaves it alone, as PyTorch writes for `squeeze(axis)`.
    Any other is empty."""
    operators = [node.op_type for node in graph.node]
    is_simple = operators in (["Identity"], ["Squeeze"], ["Constant", "Squeeze"])
    is_small = all(math.prod(a.t.dims) < 10 for node in graph.node for a in node.attribute)
    gives_last = is_simple and [output.name for output in graph.output] == graph.node[-1].output
    if graph.initializer or not (gives_last and is_small):
        return []
    return [_node(node, folder) for node in graph.node]


def _array(tensor: TensorProto, folder: Path) -> Array:
    if tensor.data_location == TensorProto.EXTERNAL:
        tensor.raw_data = _external_bytes(tensor, folder)
        tensor.data_location = TensorProto.DEFAULT
    values = numpy_helper.to_array(tensor)
    return values.astype(np.float32) if tensor.data_type == TensorProto.BFLOAT16 else values


def _external_bytes(tensor: TensorProto, folder: Path) -> bytes:
    where = {entry.key: entry.value for entry in tensor.external_data}
    location = Path(where["location"])
    path = folder / location.name
    if location != Path(location.name) or path.is_symlink():
        raise unsupported(
            f"keeping weights in {where['location']!r}",
            "they must be in a regular file in the model's own folder",
        )
    if not path.is_file():
        raise Error(f"its weights are in {location.name!r}, which is not beside it; copy that too")
    itemsize = helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
    with path.open("rb") as file:
        file.seek(int(where.get("offset", 0)))
        return file.read(math.prod(tensor.dims) * itemsize)
