"""The tuned pass for one sequence, where NumPy's calls cost more than their arithmetic.

`predict` runs each crop alone, so that no result depends on which images came with it."""

from weakref import WeakKeyDictionary

import numpy as np

from lstmcli.engine import cell
from lstmcli.network.activations import Floats
from lstmcli.network.model import LSTM, Model

_ONE, _HALVES = np.array(1, np.float32), np.full(2, 0.5, np.float32)
_packed: WeakKeyDictionary[LSTM, tuple[Floats, Floats, Floats]] = WeakKeyDictionary()


def _pack(layer: LSTM) -> tuple[Floats, Floats, Floats]:
    """The weights in the order o, i, f, g. 2 * sigmoid(z) = 1 + tanh(z / 2), so with the gates'
    columns halved, one tanh serves all four. The recurrent rows are halved for an h doubled."""

    def reordered(weights: Floats) -> Floats:
        i, f, g, o = np.split(weights, 4, axis=-1)
        return np.concatenate([o / 2, i / 2, f / 2, g], axis=-1)

    if layer not in _packed:
        recurrent = reordered(layer.recurrent_kernel) / 2
        _packed[layer] = reordered(layer.kernel), recurrent, reordered(layer.bias)
    return _packed[layer]


def _run(layer: LSTM, rows: Floats, start: cell.State) -> tuple[Floats, Floats]:
    """Every step's h (steps, units), and the last c."""
    kernel, recurrent, bias = _pack(layer)
    blocks = np.zeros((5, layer.units), np.float32)  # 2o, 2i, 2f, g, c
    z, gates, o, c = blocks[:4].ravel(), blocks[:3].ravel(), blocks[0], blocks[4]
    i_and_f, g_and_c = blocks[1:3], blocks[3:]
    doubled = np.zeros((len(rows) + 1, layer.units), np.float32)  # 2h, from before the first step
    doubled[0], c[:] = 2 * start[0], start[1]
    for from_input, before, h in zip(rows @ kernel + bias, doubled, doubled[1:], strict=False):
        before.dot(recurrent, z)
        z += from_input
        np.tanh(z, z)
        gates += _ONE
        i_and_f *= g_and_c
        _HALVES.dot(i_and_f, c)  # c = i * g + f * c
        np.tanh(c, h)
        h *= o
    return doubled[1:] / 2, c


def final_state(model: Model, sequence: Floats) -> cell.State:
    """The last layer's h and c after `sequence` (steps, inputs)."""
    if not all(layer.is_standard for layer in model.lstms):
        return cell.states_after(model, sequence)[-1]
    # Layer by layer, so that only one recurrent kernel has to stay in the cache.
    blank_rows = int(sequence.any(axis=1).argmax())
    rows = model.scale(sequence[blank_rows:])
    for layer, start in zip(model.lstms, cell.after_blank_rows(model, blank_rows), strict=True):
        rows, c = _run(layer, rows, start)
    return rows[-1].copy(), c.copy()
