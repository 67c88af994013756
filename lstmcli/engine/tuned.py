"""The fast way to a model's outputs. It gives what `plain` gives, to float32's rounding.

Inputs are not yet scaled by the model's mean and std. Values that overflow come out as NaN or
infinity, without a warning, for the caller to report."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lstmcli.engine import plain
from lstmcli.engine.tuned_conv2d import convolve
from lstmcli.engine.tuned_lstm import TunedLSTM
from lstmcli.network.activations import Floats
from lstmcli.network.layers import LSTM, Bidirectional, Conv2D, Layer, Recurrent
from lstmcli.network.layers.base import Container, shape_after
from lstmcli.network.layers.bidirectional import MERGES
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import SIDE, Model

CHUNK = 256  # items at a time: wide enough for BLAS, small enough for the cache
_CHUNK_PIXELS = 100_000  # and no more images than have this many, since their layers are deep
_BLOCK_VALUES = 8192  # steps times items that go through one of a stack's layers at a time
_RAGGED_CHUNK = 32  # lines of different lengths at a time, all padded to the longest

Run = Callable[[Floats, Values], tuple[Floats, Values]]  # as `Recurrent.run`


def tuned_run(layer: Recurrent) -> Run:
    return TunedLSTM(layer).run if isinstance(layer, LSTM) and layer.is_standard else layer.run


class _Engine:
    """A model's weights in the order that is fast. Its arrays have the batch's axis in front."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._runs = {layer: tuned_run(layer) for layer in model.recurrent_layers}
        self._stack = model.recurrent_layers if model.is_stack else ()
        self._after_blank_rows = functools.cache(self._run_blank_rows)

    def _run_blank_rows(self, count: int) -> list[Values]:
        return plain.final_values(self._model, np.zeros((count, self._model.inputs), np.float32))

    def blank_rows(self, batch: Floats) -> NDArray[np.intp]:
        """How many steps each item can skip. A digit starts with a few blank rows, which always
        take a stack to the same state."""
        if not self._stack:
            return np.zeros(len(batch), np.intp)
        return np.asarray(batch[:, :SIDE].any(axis=2).argmax(axis=1))

    def apply(self, layer: Layer, x: Floats) -> Floats:
        if isinstance(layer, Container):
            return layer.combine(x, self.apply)
        if isinstance(layer, Recurrent):
            return self._runs[layer](x, layer.zero_state())[0]
        return convolve(layer, x) if isinstance(layer, Conv2D) else layer.apply(x)

    @np.errstate(all="ignore")
    def run(self, batch: Floats) -> tuple[Floats, Values]:
        """The outputs, and the final state of a stack's last recurrent layer."""
        if not self._stack:
            x = self._model.scale(batch)
            for layer in self._model.layers:
                x = self.apply(layer, x)
            return x, {}
        skipped = int(self.blank_rows(batch).min())
        states = list(self._after_blank_rows(skipped))
        block = max(1, _BLOCK_VALUES // len(batch))
        for start in range(skipped, batch.shape[1], block):
            x = self._model.scale(batch[:, start : start + block])
            for index, recurrent in enumerate(self._stack):
                x, states[index] = self._runs[recurrent](x, states[index])
        return plain.read_out(self._model, x[:, -1]), states[-1]

    @np.errstate(all="ignore")
    def run_ragged(self, items: Sequence[Floats]) -> list[Floats]:
        each = [self._model.scale(item) for item in items]
        for layer in self._model.layers:
            if isinstance(layer, Recurrent | Bidirectional):
                each = self._apply_together(layer, each)
            else:
                each = [self.apply(layer, x[None])[0] for x in each]
        return each

    def _apply_together(self, layer: Recurrent | Bidirectional, each: list[Floats]) -> list[Floats]:
        if isinstance(layer, Bidirectional):
            forward = self._apply_together(layer.forward, each)
            backward = self._apply_together(layer.backward, [x[::-1] for x in each])
            return [MERGES[layer.merge](f, b[::-1]) for f, b in zip(forward, backward, strict=True)]
        # The padding comes after each sequence's end, where it changes nothing.
        padded = np.zeros((len(each), max(map(len, each)), layer.inputs), np.float32)
        for row, x in zip(padded, each, strict=True):
            row[: len(x)] = x
        h = np.ascontiguousarray(self.apply(layer, padded))
        return [row[: len(x)] for row, x in zip(h, each, strict=True)]


def run(model: Model, item: Floats) -> Floats:
    """The outputs for one item. They never depend on what else is being read."""
    return run_with_state(model, item)[0]


def run_with_state(model: Model, item: Floats) -> tuple[Floats, Values]:
    """Also the last recurrent layer's final state, which is empty unless the model is a stack."""
    outputs, state = model.derived(_Engine).run(item[None])
    return outputs[0], {name: values[0].copy() for name, values in state.items()}


def run_batch(model: Model, batch: Floats, jobs: int = 1) -> Floats:
    """The outputs for items of one shape, from `jobs` threads."""
    engine = model.derived(_Engine)
    outputs = np.empty((len(batch), *shape_after(model.layers, batch.shape[1:])), np.float32)
    size = CHUNK if model.is_stack else min(CHUNK, _CHUNK_PIXELS // math.prod(batch.shape[1:-1]))

    def run_chunk(chunk: NDArray[np.intp]) -> None:
        outputs[chunk] = engine.run(batch[chunk])[0]

    # Sorted by their leading blank rows, so that each chunk can skip as many as possible.
    _map(run_chunk, _chunks(engine.blank_rows(batch), max(1, size)), jobs)
    return outputs


def run_ragged(model: Model, items: Sequence[Floats]) -> list[Floats]:
    """The outputs for items of different lengths, which share the recurrent layers' products.
    Each is what `run` gives, to float32's rounding."""
    engine = model.derived(_Engine)
    outputs: dict[int, Floats] = {}
    for chunk in _chunks([item.size for item in items], _RAGGED_CHUNK):
        results = engine.run_ragged([items[index] for index in chunk])
        outputs.update(zip(chunk.tolist(), results, strict=True))
    return [outputs[index] for index in range(len(items))]


def _chunks(keys: NDArray[np.intp] | list[int], size: int) -> list[NDArray[np.intp]]:
    """Indices in the order of their keys, `size` at a time."""
    order = np.argsort(keys, kind="stable")
    return [order[start : start + size] for start in range(0, len(order), size)]


@functools.cache
def _blas() -> Any:
    """Finding NumPy's BLAS among the loaded libraries takes as long as a few chunks."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _map(work: Callable[[Any], None], chunks: Sequence[Any], jobs: int) -> None:
    if jobs == 1 or len(chunks) < 2:
        for chunk in chunks:
            work(chunk)
        return
    from concurrent.futures import ThreadPoolExecutor

    with _blas().limit(limits=1), ThreadPoolExecutor(jobs) as pool:
        list(pool.map(work, chunks))
