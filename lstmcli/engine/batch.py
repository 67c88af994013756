"""The tuned pass for many sequences. It gives what `cell` gives, and keeps no gates."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from lstmcli.engine.cell import State, after_blank_rows, read_out
from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.model import LSTM, Model

CHUNK = 256  # sequences at a time: wide enough for BLAS, small enough for the cache
_packed: WeakKeyDictionary[LSTM, Floats] = WeakKeyDictionary()


def _pack(layer: LSTM) -> Floats:
    """The (4 * units, units + inputs + 1) matrix for [h; x; 1]."""
    if layer not in _packed:
        weights = np.vstack([layer.recurrent_kernel, layer.kernel, layer.bias])
        if layer.is_standard:
            # sigmoid(z) = 1 / (1 + exp(-z)) and tanh(z) = 2 / (1 + exp(-2z)) - 1. With those
            # factors in the weights, one exp serves all four gates. It is faster than tanh.
            weights *= np.repeat(np.array([-1, -1, -2, -1], np.float32), layer.units)
        _packed[layer] = np.ascontiguousarray(weights.T)
    return _packed[layer]


class _Layer:
    """One layer's buffers for `count` sequences. Units come first, so each gate is one block."""

    def __init__(self, layer: LSTM, count: int) -> None:
        units = layer.units
        self.layer, self.weights = layer, _pack(layer)
        self.joined = np.zeros((units + layer.inputs + 1, count), np.float32)
        self.joined[-1] = 1
        self.h, self.x = self.joined[:units], self.joined[units:-1]
        self.c = np.zeros((units, count), np.float32)
        self.z = np.empty((4 * units, count), np.float32)

    def step(self, x: Floats) -> Floats:
        z, c, h = self.z, self.c, self.h
        i, f, g, o = z.reshape(4, *c.shape)
        self.x[:] = x
        np.matmul(self.weights, self.joined, z)
        if not self.layer.is_standard:
            gate, candidate, cell = (ACTIVATIONS[name] for name in self.layer.activations)
            c[:] = gate(f) * c + gate(i) * candidate(g)
            h[:] = gate(o) * cell(c)
            return h
        np.exp(z, z)
        z += 1  # i, f and o are now the gates' reciprocals
        np.divide(2, g, g)
        g -= 1
        g /= i
        c /= f
        c += g
        np.multiply(c, -2, h)
        np.exp(h, h)
        h += 1
        np.divide(2, h, h)
        h -= 1
        h /= o
        return h


@np.errstate(over="ignore")  # an infinite exp gives the right gate, 0
def _final_h(model: Model, sequences: Floats, start: list[State]) -> Floats:
    """(count, steps, inputs) -> the last layer's (count, units)."""
    layers = [_Layer(layer, len(sequences)) for layer in model.lstms]
    for layer, (h, c) in zip(layers, start, strict=True):
        layer.h[:], layer.c[:] = h[:, None], c[:, None]
    for x in model.scale(np.ascontiguousarray(sequences.transpose(1, 2, 0))):
        for layer in layers:
            x = layer.step(x)
    return layers[-1].h.T


def forward(model: Model, batch: Floats, jobs: int = 1) -> Floats:
    """(count, steps, inputs) -> (count, outputs)."""
    # Sorted by their leading blank rows, so that each chunk can skip as many as possible.
    blank_rows = batch.any(axis=2).argmax(axis=1)
    order = np.argsort(blank_rows, kind="stable")
    chunks = [order[start : start + CHUNK] for start in range(0, len(batch), CHUNK)]
    outputs = np.empty((len(batch), model.outputs), np.float32)

    def run(chunk: NDArray[np.intp]) -> None:
        rows = int(blank_rows[chunk[0]])
        h = _final_h(model, batch[chunk, rows:], after_blank_rows(model, rows))
        outputs[chunk] = read_out(model, h)

    if jobs == 1 or len(chunks) < 2:
        for chunk in chunks:
            run(chunk)
    else:
        from concurrent.futures import ThreadPoolExecutor

        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, user_api="blas"), ThreadPoolExecutor(jobs) as pool:
            list(pool.map(run, chunks))
    return outputs
