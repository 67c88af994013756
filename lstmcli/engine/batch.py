"""The tuned forward pass. It gives what `cell` gives, and keeps only the final state."""

from weakref import WeakKeyDictionary

import numpy as np

from lstmcli.activations import ACTIVATIONS, Floats
from lstmcli.engine.cell import State, read_out
from lstmcli.model import LSTM, Model

CHUNK = 256  # sequences at a time: wide enough for BLAS, small enough for the cache
_HALF = np.array(0.5, np.float32)  # spares NumPy a conversion at every step
_packed: WeakKeyDictionary[LSTM, Floats] = WeakKeyDictionary()


def _pack(layer: LSTM) -> Floats:
    """One (4 * units, units + inputs + 1) matrix for [h; x; 1], with rows for i, f, o, g."""
    if layer not in _packed:
        i, f, g, o = np.split(np.vstack([layer.recurrent_kernel, layer.kernel, layer.bias]).T, 4)
        # sigmoid(z) = (1 + tanh(z / 2)) / 2: with the gates halved, one tanh serves all four.
        half = np.float32(0.5 if layer.is_standard else 1)
        _packed[layer] = np.asfortranarray(np.vstack([i * half, f * half, o * half, g]))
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
        self.gates = self.z[: 3 * units]
        self.i, self.f, self.o, self.g = self.z.reshape(4, units, count)
        self.standard = layer.is_standard

    def step(self, x: Floats) -> Floats:
        self.x[:] = x
        np.matmul(self.weights, self.joined, out=self.z)
        return self.update()

    def update(self) -> Floats:
        """From the sums in `z` to the new c and h."""
        if self.standard:
            np.tanh(self.z, out=self.z)
            self.gates *= _HALF
            self.gates += _HALF
        else:
            self.gates[:] = ACTIVATIONS[self.layer.gate_activation](self.gates)
            self.g[:] = ACTIVATIONS[self.layer.candidate_activation](self.g)
        self.c *= self.f
        self.g *= self.i
        self.c += self.g
        if self.standard:
            np.tanh(self.c, out=self.h)
        else:
            self.h[:] = ACTIVATIONS[self.layer.cell_activation](self.c)
        self.h *= self.o
        return self.h


def _advance(model: Model, sequences: Floats, start: list[State] | None = None) -> list[State]:
    """Each layer's (units, count) state after `sequences` (count, steps, inputs)."""
    layers = [_Layer(layer, len(sequences)) for layer in model.lstms]
    for layer, (h, c) in zip(layers, start or [], strict=False):
        layer.h[:], layer.c[:] = h, c
    for x in model.scale(np.ascontiguousarray(sequences.transpose(1, 2, 0))):
        for layer in layers:
            x = layer.step(x)
    return [(layer.h, layer.c) for layer in layers]


def final_state(model: Model, sequence: Floats) -> State:
    """The last layer's h and c after one sequence (steps, inputs)."""
    # For a single sequence the cost is fetching weights. So go layer by layer, with every
    # step's input in one product: only the recurrent weights then have to stay in the cache.
    rows = model.scale(sequence)
    for lstm in model.lstms:
        layer, units = _Layer(lstm, 1), lstm.units
        recurrent, h, z = layer.weights[:, :units], layer.h[:, 0], layer.z[:, 0]
        from_inputs = rows @ layer.weights[:, units:-1].T + layer.weights[:, -1]
        rows = np.empty((len(rows), units), np.float32)
        for row, from_input in zip(rows, from_inputs, strict=True):
            np.matmul(recurrent, h, out=z)
            z += from_input
            layer.update()
            row[:] = h
    return h, layer.c[:, 0]


def forward(model: Model, batch: Floats, jobs: int = 1) -> Floats:
    """(count, steps, inputs) -> (count, outputs)."""
    # A digit starts with blank rows, which lead every sequence to the same state. So sort by
    # their number, and start each chunk from that state, worked out once.
    blank_rows = batch.any(axis=2).argmax(axis=1)
    order = np.argsort(blank_rows, kind="stable")
    chunks = [order[start : start + CHUNK] for start in range(0, len(batch), CHUNK)]
    after_blanks: dict[int, list[State] | None] = {0: None}
    for rows in sorted({int(blank_rows[chunk[0]]) for chunk in chunks} - {0}):
        done = max(after_blanks)
        blanks = np.zeros((1, rows - done, model.inputs), np.float32)
        after_blanks[rows] = _advance(model, blanks, after_blanks[done])
    outputs = np.empty((len(batch), model.outputs), np.float32)

    def run(index: int) -> None:
        chunk = chunks[index]
        rows = int(blank_rows[chunk[0]])
        h, _ = _advance(model, batch[chunk, rows:], after_blanks[rows])[-1]
        outputs[chunk] = read_out(model, h.T)

    if jobs == 1 or len(chunks) < 2:
        for index in range(len(chunks)):
            run(index)
    else:
        from concurrent.futures import ThreadPoolExecutor

        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, user_api="blas"), ThreadPoolExecutor(jobs) as pool:
            list(pool.map(run, range(len(chunks))))
    return outputs
