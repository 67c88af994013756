"""From an ONNX graph to layers, by running it on tags for each way that its input may lie."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lstmcli.network.layers import Bidirectional, Recurrent
from lstmcli.network.layers.base import walk
from lstmcli.porting.importers.draft import Array, Draft
from lstmcli.porting.importers.obstacles import RETRAIN, Obstacles, Unsupported, unsupported
from lstmcli.porting.importers.onnx import onnx_file, onnx_layers, onnx_recurrent
from lstmcli.porting.importers.onnx.onnx_file import Graph, Node
from lstmcli.porting.importers.onnx.onnx_shapes import check_tensor_size
from lstmcli.porting.importers.onnx.onnx_tags import FIRST_STATE, TAG, Run, is_data

# For two runs: the length of a free first axis, and those of later ones. No graph has them built
# in by chance. Windows shorten a sequence, so they need longer ones.
_FREE_LENGTHS = (31, 37, 41, 43), (37, 41, 43, 47)
_FREE_LENGTHS_FOR_WINDOWS = (3, 251, 41, 43), (5, 382, 43, 47)
_KNOWN = {*onnx_layers.OPERATORS, "If"}
_MANY_STEPS = 100  # past which few samples are run, to save memory
_MOST_WIDTHS_TRIED = 20
_LOOP_CONDITIONS = "Less", "And"  # which would go with the loop, so a refusal leaves them out
_USE_KERAS_FILE = "import the model's .keras or .h5 file instead"
_WAYS_ROUND = {
    "Loop": _USE_KERAS_FILE,
    "Scan": _USE_KERAS_FILE,
    "ArgMax": "export the model without it, so that it gives its scores",
    **dict.fromkeys(
        ["QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "MatMulInteger"],
        "import the float model",
    ),
    "com.microsoft.DynamicQuantizeLSTM": "import the float model",
}


class _Layout(NamedTuple):
    """One way in which the graph's input may hold its sequences."""

    lengths: tuple[int, int, int]  # samples, steps, features
    axes: tuple[int, int, int]  # the order in which the input has those
    note: str = ""


def read(path: Path) -> Draft:
    graph = onnx_file.load(path)
    obstacles = Obstacles()
    _check_nodes(graph, obstacles)
    name = _sequence_input(graph, obstacles)
    shape = graph.inputs[name]
    has_windows = any(node.operator.endswith(("Conv", "Pool")) for node in graph.nodes)
    is_long = has_windows or max(shape[1:2], default=0) > _MANY_STEPS
    first, second = (
        [length or free[axis] for axis, length in enumerate(shape)]
        for free in (_FREE_LENGTHS_FOR_WINDOWS if is_long else _FREE_LENGTHS)
    )
    draft = _follow_some_layout(graph, name, first, obstacles)
    if first != second:
        other = _follow_some_layout(graph, name, second, obstacles)
        if _contents(draft) != _contents(other):
            what = "arithmetic with the number of steps or samples"
            raise unsupported(what, "export it with a fixed number of steps")
        draft = draft if draft.steps == other.steps else replace(draft, steps=None)
    return draft.as_stream() if len(graph.inputs) > 1 else draft


def _sequence_input(graph: Graph, obstacles: Obstacles) -> str:
    """The one that feeds the first recurrent node. Any others must be states, and come back."""
    sources = {name: {name} for name in graph.inputs}
    fed = set(graph.inputs)
    for node in graph.nodes:
        if node.operator in onnx_recurrent.TITLES and len(fed) > 1:
            fed = sources.get(node.inputs[0], set())
            break
        inputs = node.inputs * (node.operator != "Shape")
        behind = set().union(*(sources.get(name, ()) for name in inputs))
        sources |= dict.fromkeys(node.outputs, behind)
    if len(fed) != 1 or (len(graph.inputs) > 1 and len(graph.outputs) == 1):
        what = f"a graph of {len(graph.inputs)} inputs ({', '.join(graph.inputs)})"
        obstacles.add(what, "export it with the sequence alone, or give its states back as outputs")
        obstacles.raise_any()
    return fed.pop()


def _check_nodes(graph: Graph, obstacles: Obstacles) -> None:
    """Find the obstacles that show without following the graph."""
    operators = dict.fromkeys(node.operator for node in graph.nodes)
    for operator in operators:
        if operator not in _KNOWN and not ("Loop" in operators and operator in _LOOP_CONDITIONS):
            obstacles.add(f"the ONNX operator {operator}", _WAYS_ROUND.get(operator, RETRAIN))
    if not any(operator.endswith(("LSTM", "GRU", "RNN", "Loop", "Scan")) for operator in operators):
        what = "a graph with no LSTM or GRU operator"
        obstacles.add(what, f"if it is unrolled, {_USE_KERAS_FILE}")
        obstacles.raise_any()
    for node in graph.nodes:
        if node.operator in onnx_recurrent.TITLES:
            onnx_recurrent.check_attributes(node, obstacles)


def _contents(draft: Draft) -> list[object]:
    layers = (
        (layer.TYPE, layer.settings, [array.tobytes() for array in layer.weights.values()])
        for layer in walk(draft.layers)
    )
    return [draft.mean, draft.std, *layers]


def _layouts(graph: Graph, shape: list[int]) -> Iterator[_Layout]:
    """The likeliest first. A flat sample's rows can be as wide as any of the graph's weights."""
    first, *rest = shape if len(shape) > 1 else [1, *shape]
    size, rows = math.prod(rest), [length for length in rest if length != 1]
    widths = [rest[-1], *rows[-1:]]
    if len(rows) < 2:
        attributes = (value for node in graph.nodes for value in node.attributes.values())
        arrays = (
            each
            for each in (*graph.constants.values(), *attributes)
            if isinstance(each, np.ndarray)
        )
        widths += [1, *(n for array in arrays for n in array.shape if n and size % n == 0)]
    widths = list(dict.fromkeys(widths))[:_MOST_WIDTHS_TRIED]
    for width in widths:
        yield _Layout((first, size // width, width), (0, 1, 2))
    for width in widths:
        note = "the first axis of its input is the steps, and not the samples"
        yield _Layout((size // width, first, width), (1, 0, 2), note)
    if len(rows) == 2 and rows[0] != rows[1]:  # a square one would fit the wrong way round too
        note = "its input has a row for each feature, and lstmcli takes a row for each step"
        yield _Layout((first, rows[1], rows[0]), (0, 2, 1), note)


def _follow_some_layout(graph: Graph, name: str, shape: list[int], known: Obstacles) -> Draft:
    """If none fits, the obstacles are those of the one that went furthest."""
    failures = []
    for layout in _layouts(graph, shape):
        samples, steps, features = layout.lengths
        start = Draft("ONNX", (), features, steps)
        start = start.note(layout.note) if layout.note else start
        run = Run(start, samples, graph.opset, is_stream=len(graph.inputs) > 1)
        inputs = {
            each: run.tags(0).transpose(layout.axes).reshape(shape)
            if each == name
            else _first_state([length or samples for length in lengths])
            for each, lengths in graph.inputs.items()
        }
        try:
            return _follow(graph, run, inputs, known)
        except Unsupported as error:
            failures.append((len(run.stages), error))
    raise max(failures, key=lambda failure: failure[0])[1]


def _first_state(shape: list[int]) -> Array:
    check_tensor_size(math.prod(shape) * TAG.itemsize)
    tags = np.zeros(shape, TAG)
    tags["stage"] = FIRST_STATE
    return tags


def _follow(graph: Graph, run: Run, inputs: dict[str, Array], known: Obstacles) -> Draft:
    obstacles = Obstacles()
    obstacles.found += known.found
    values = graph.constants | inputs
    unknown: set[str] = set()  # the values beyond an obstacle
    made = 0
    for node in graph.nodes:
        results = []
        if node.operator in _KNOWN and unknown.isdisjoint(node.inputs):
            with obstacles.collect():
                results = _apply(run, node, values)
        if not results:
            unknown.update(filter(None, node.outputs))
        values.update(zip(node.outputs, map(np.asarray, results), strict=False))
        made += sum(np.asarray(result).nbytes for result in results)
        check_tensor_size(made // 4)  # all the graph's tensors together may be larger than one
    if unknown.isdisjoint(graph.outputs) and obstacles.found:
        with obstacles.collect():
            _finish(run, *(values[name] for name in graph.outputs))
    obstacles.raise_any()
    return _finish(run, *(values[name] for name in graph.outputs))


def _apply(run: Run, node: Node, values: dict[str, Array]) -> list[Array]:
    inputs = [values[name] if name else None for name in node.inputs]
    if node.operator != "If":
        return onnx_layers.apply(run, node, inputs)
    if is_data(inputs[0]) or not all(node.attributes.values()):
        raise unsupported("the ONNX operator If, other than for a squeeze,")
    within, results = dict(values), []
    for inner in node.attributes["then_branch" if inputs[0] else "else_branch"]:
        results = _apply(run, inner, within)
        within.update(zip(inner.outputs, results, strict=True))
    return results


def _is_state(run: Run, value: Array) -> bool:
    stages = (run.stages[index] for index in np.unique(value["stage"]) if index >= 0)
    return all(isinstance(stage.last, Recurrent | Bidirectional) for stage in stages)


def _finish(run: Run, *outputs: Array) -> Draft:
    if run.is_stream:  # whose states may come first
        outputs = (*sorted(outputs, key=lambda each: not is_data(each) or _is_state(run, each)),)
    output, *others = outputs
    if not is_data(output):
        return run.stages[0]  # which has no recurrent layer, as the caller will say
    draft = run.output(output)
    for other in filter(is_data, others):
        latest = run.stages[max(0, other["stage"].max())]
        if len(latest.recurrent_layers) > len(draft.recurrent_layers) or not _is_state(run, other):
            raise unsupported("a second output that is not a recurrent layer's state")
    if others and not run.is_stream:
        draft = draft.note("its outputs after the first, which are states, are left out")
    if max(stage.parameters for stage in run.stages) > draft.parameters:
        draft = draft.note("the layers that its output does not depend on are left out")
    return draft
