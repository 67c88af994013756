"""ONNX's LSTM and GRU operators, and the activations that they and the graph may name."""

import math
from typing import Any

import numpy as np

from lstmcli.network.activations import HARD_SIGMOID_SLOPES
from lstmcli.network.layers.lstm import reorder_gates
from lstmcli.network.layers.repeat import Repeat
from lstmcli.porting.exporters.onnx_export import ACTIVATION_OPERATORS, GATE_ORDER
from lstmcli.porting.importers import cells
from lstmcli.porting.importers.cells import Cell
from lstmcli.porting.importers.draft import Array
from lstmcli.porting.importers.obstacles import RETRAIN, Obstacles, Unsupported, unsupported
from lstmcli.porting.importers.onnx.onnx_file import Node
from lstmcli.porting.importers.onnx.onnx_tags import CELL_STATE, Run, is_data, is_first_state

ACTIVATIONS = {operator: name for name, operator in ACTIVATION_OPERATORS.items()}
TITLES = {"LSTM": "an LSTM", "GRU": "a GRU"}
_USUAL_ACTIVATIONS = {"LSTM": [b"Sigmoid", b"Tanh", b"Tanh"], "GRU": [b"Sigmoid", b"Tanh"]}


def activation(operator: str, alpha: float = 0.2, beta: float = 0.5) -> str:
    if operator == "HardSigmoid":
        for name, slope in HARD_SIGMOID_SLOPES.items():
            if math.isclose(alpha, slope, rel_tol=1e-6) and beta == 0.5:
                return name
    elif operator == "Affine" and (alpha, beta) == (1, 0):
        return "linear"
    elif operator in ACTIVATIONS:
        return ACTIVATIONS[operator]
    settings = f" with alpha {alpha:g} and beta {beta:g}" * (operator in ("HardSigmoid", "Affine"))
    raise unsupported(f"the activation {operator}{settings}")


def _activations(node: Node) -> list[list[str]]:
    """For each direction. One direction's names stand for both."""
    attributes, usual = node.attributes, _USUAL_ACTIVATIONS[node.operator]
    alphas, betas = (iter(attributes.get(f"activation_{name}", [])) for name in ("alpha", "beta"))
    spellings = {operator.lower(): operator for operator in [*ACTIVATIONS, "Affine"]}
    names = []
    for given in attributes.get("activations", usual):
        operator = spellings.get(given.decode().lower(), given.decode())
        # Only those that take an alpha and a beta use them up.
        takes = operator in ("HardSigmoid", "Affine")
        alpha, beta = (next(alphas, 0.2), next(betas, 0.5)) if takes else (0, 0)
        names.append(activation(operator, alpha, beta))
    if len(names) not in (len(usual), 2 * len(usual)):
        raise ValueError(f"{TITLES[node.operator]} has {len(names)} activations")
    return [names[: len(usual)], names[-len(usual) :]]


def check_attributes(node: Node, obstacles: Obstacles) -> None:
    if "clip" in node.attributes:
        obstacles.add(f"{TITLES[node.operator]} with clip")
    if node.attributes.get("input_forget"):
        obstacles.add("an LSTM with input_forget")
    with obstacles.collect():
        _activations(node)


def _cells(node: Node, w: Array, r: Array, b: Array | None) -> list[Cell]:
    made = []
    for index, names in enumerate(_activations(node)[: len(w)]):
        arrays = [w[index].T, r[index].T, *([] if b is None else np.split(b[index], 2))]
        if node.operator == "GRU":
            made.append(cells.gru(arrays, bool(node.attributes.get("linear_before_reset")), *names))
        else:
            made.append(cells.lstm([reorder_gates(each, GATE_ORDER) for each in arrays], *names))
    return made


def recurrent(run: Run, node: Node, x: Array, w: Array, r: Array, *rest: Any) -> list[Array]:
    b, lengths, h, c, peepholes = [*rest, *[None] * 5][:5]
    h, c = (None if is_first_state(state) else state for state in (h, c))
    title, batch_first = TITLES[node.operator], node.attributes.get("layout", 0)
    if not is_data(x) or any(map(is_data, (w, r, b, lengths, h, c, peepholes))):
        raise unsupported(f"{title} whose weights or initial state are computed")
    x = x if batch_first else x.swapaxes(0, 1)
    refused = {
        f"{title} with peepholes": np.any(peepholes),
        f"{title} whose initial state is not zero": np.any(h) or np.any(c),
        f"{title} with sequence_lens": lengths is not None and np.any(lengths != x.shape[1]),
    }
    if found := [(what, RETRAIN) for what, applies in refused.items() if applies]:
        raise Unsupported(found)
    direction = node.attributes.get("direction", b"forward").decode()
    if len(w) != {"forward": 1, "reverse": 1, "bidirectional": 2}[direction]:
        raise ValueError(f"{title} that is {direction} has weights for {len(w)} direction(s)")
    draft = run.sequences(x[:, ::-1] if direction == "reverse" else x, title)
    if direction == "reverse" and isinstance(draft.last, Repeat):  # whose tags show no direction
        draft = draft.reverse()
    y = run.add(draft.recurrent(*_cells(node, w, r, b)))
    y = y.reshape(*y.shape[:2], len(w), -1)  # (samples, steps, directions, units)
    y_h = np.concatenate([y[:, -1, :1], y[:, 0, 1:]], axis=1)
    y_c = y_h.copy()
    y_c["stage"] = CELL_STATE
    y = y[:, ::-1] if direction == "reverse" else y
    if batch_first:
        return [y, y_h, y_c]
    return [y.transpose(1, 2, 0, 3), y_h.swapaxes(0, 1), y_c.swapaxes(0, 1)]
