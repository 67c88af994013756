"""The standard LSTM with as few NumPy calls as it allows, all of them in place.

Its five activations come from one function, tanh or exp, with the factors folded into the weights.
The gates are in the order o, i, f, g, with c after them, so that [i, f] meets [g, c] in one call.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.network.activations import Floats
from lstmcli.network.layers import LSTM
from lstmcli.network.layers.lstm import GATES, reorder_gates
from lstmcli.network.layers.recurrent import Values

_ONE, _TWO, _MINUS_FOUR = (np.array(number, np.float32) for number in (1, 2, -4))
_HALVES = np.full(2, 0.5, np.float32)

Update = Callable[[Floats], None]  # works out c from the gates' sums, and h into its argument


def _update_by_tanh(blocks: Floats) -> Update:
    """2 * sigmoid(z) = 1 + tanh(z / 2). So the gates come out doubled, and h with them."""
    z, gates, o, c = blocks[:4].ravel(), blocks[:3].ravel(), blocks[0], blocks[4]
    i_and_f, g_and_c = blocks[1:3], blocks[3:]

    def update(h: Floats) -> None:
        np.tanh(z, z)
        np.add(gates, _ONE, gates)
        np.multiply(i_and_f, g_and_c, i_and_f)
        _HALVES.dot(i_and_f, c)  # c = i * g + f * c
        np.tanh(c, h)
        h *= o

    return update


def _update_by_exp(blocks: Floats) -> Update:
    """sigmoid(z) = 1 / (1 + exp(-z)), and tanh(z) = 2 / (1 + exp(-2z)) - 1. So the gates come out
    as reciprocals, and g and c are kept times -2. An exp that overflows gives the right gate, 0."""
    z, o, g, c = blocks[:4].ravel(), blocks[0], blocks[3], blocks[4]
    i_and_f, g_and_c = blocks[1:3], blocks[3:]

    def update(h: Floats) -> None:
        np.exp(z, z)
        np.add(z, _ONE, z)
        np.divide(_MINUS_FOUR, g, g)
        np.add(g, _TWO, g)
        np.divide(g_and_c, i_and_f, g_and_c)
        np.add(c, g, c)
        np.exp(c, h)
        h += _ONE
        np.divide(_TWO, h, h)
        h -= _ONE
        h /= o

    return update


class Form(NamedTuple):
    """One way to a step, and what it needs the sums and the states to be multiplied by."""

    update: Callable[[Floats], Update]  # takes the blocks o, i, f, g, c
    gates: float
    g: float
    c: float
    h: float


BY_TANH = Form(_update_by_tanh, gates=0.5, g=1, c=1, h=2)
BY_EXP = Form(_update_by_exp, gates=-1, g=-2, c=-2, h=1)


@functools.cache
def batch_form() -> Form:
    """NumPy's tanh is the faster with AVX-512, and its exp without."""
    from numpy.lib.introspect import opt_func_info

    loops = opt_func_info("^tanh$", "float32").get("tanh", {})
    targets = [loop["current"] for loop in loops.values()]
    return BY_TANH if any("AVX512" in name or "X86_V4" in name for name in targets) else BY_EXP


class TunedLSTM:
    def __init__(self, layer: LSTM) -> None:
        self._layer = layer

    def _scaled_weights(self, form: Form) -> tuple[Floats, Floats, Floats]:
        layer = self._layer
        factors = np.repeat(np.array([form.gates] * 3 + [form.g], np.float32), layer.units)
        recurrent, kernel, bias = (
            reorder_gates(weights, GATES, "oifg") * factors
            for weights in (layer.recurrent_kernel, layer.kernel, layer.bias)
        )
        return recurrent / np.float32(form.h), kernel, bias

    @functools.cached_property
    def _weights_for_one(self) -> tuple[Floats, Floats, Floats]:
        return self._scaled_weights(BY_TANH)

    @functools.cached_property
    def _weights_for_many(self) -> Floats:
        """The (4 * units, units + inputs + 1) matrix for [h; x; 1]."""
        return np.ascontiguousarray(np.vstack(self._scaled_weights(batch_form())).T)

    @functools.cached_property
    def _weights_by_gate(self) -> list[Floats]:
        """Each is (4, rows, units)."""
        return [
            np.ascontiguousarray(each.reshape(-1, 4, self._layer.units).swapaxes(0, 1))
            for each in self._scaled_weights(batch_form())
        ]

    def run_ragged(self, x: Floats, lengths: NDArray[np.intp]) -> Floats:
        """Every h, for sequences of these lengths that lie end to end in `x` (steps, inputs)."""
        longest_first = np.argsort(-lengths, kind="stable")
        steps = np.arange(lengths.max())[:, None]
        is_going = steps < lengths[longest_first]
        order = (steps + (lengths.cumsum() - lengths)[longest_first])[is_going]
        h: Floats = self._run_packed(x[order], is_going.sum(axis=1).tolist())[order.argsort()]
        return h

    def _run_packed(self, x: Floats, counts: Sequence[int]) -> Floats:
        """`x` has all the first steps, then the second ones, and so on, with `counts` of each."""
        (recurrent, kernel, bias), form = self._weights_by_gate, batch_form()
        from_inputs = x @ kernel
        from_inputs += bias
        h = np.empty((len(x), self._layer.units), np.float32)
        blocks = np.zeros((5, counts[0], self._layer.units), np.float32)
        before, start = np.zeros_like(blocks[0]), 0
        for count, steps in groupby(counts):
            blocks, before = np.ascontiguousarray(blocks[:, :count]), before[:count]
            update, z = form.update(blocks.reshape(5, -1)), blocks[:4]
            for _ in steps:
                np.matmul(before, recurrent, z)
                z += from_inputs[:, start : start + count]
                before, start = h[start : start + count], start + count
                update(before.ravel())
        h /= form.h
        return h

    def run(self, x: Floats, state: Values) -> tuple[Floats, Values]:
        """As `LSTM.run`, for x (count, steps, inputs)."""
        (count, steps, _), units = x.shape, self._layer.units
        # For one sequence the calls cost more than their arithmetic, and tanh takes fewer.
        form, sums = (BY_TANH, self._sum_one) if count == 1 else (batch_form(), self._sum_many)
        blocks = np.empty((5, units, count), np.float32)  # units first: each gate is one block
        h = np.empty((steps + 1, units, count), np.float32)  # from before the first step
        blocks[4].T[:], h[0].T[:] = form.c * state["c"], form.h * state["h"]
        update = form.update(blocks.reshape(5, -1))
        for next_h in sums(x, h, blocks[:4].reshape(-1, count)):
            update(next_h)
        if form.h != 1:
            h /= form.h
        return h[1:].transpose(2, 0, 1), {"h": h[-1].T, "c": blocks[4].T / form.c}

    def _sum_one(self, x: Floats, h: Floats, z: Floats) -> Iterator[Floats]:
        """Put each step's sums in z, and yield the place for its h. The inputs' part is worked out
        beforehand, so that only the recurrent kernel has to stay in the cache."""
        recurrent, kernel, bias = self._weights_for_one
        z, h = z[:, 0], h[:, :, 0]
        for from_input, before, after in zip(x[0] @ kernel + bias, h, h[1:], strict=False):
            before.dot(recurrent, z)
            z += from_input
            yield after

    def _sum_many(self, x: Floats, h: Floats, z: Floats) -> Iterator[Floats]:
        """The same with one product a step, which spares a pass over z."""
        weights, units = self._weights_for_many, self._layer.units
        joined = np.ones((weights.shape[1], len(x)), np.float32)
        for row, before, after in zip(x.transpose(1, 2, 0), h, h[1:], strict=False):
            joined[:units], joined[units:-1] = before, row
            np.matmul(weights, joined, z)
            yield after.ravel()
