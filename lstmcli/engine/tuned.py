"""The fast way to a model's outputs. It gives what `plain` gives, to float32's rounding.

Inputs are not yet scaled by the model's mean and std. Values that overflow come out as NaN or
infinity, without a warning, for the caller to report."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lstmcli.engine import plain
from lstmcli.engine.tuned_conv2d import TunedConv2D
from lstmcli.engine.tuned_lstm import TunedLSTM
from lstmcli.engine.winograd import LineWinogradConv2D, WinogradConv2D
from lstmcli.network.activations import Floats
from lstmcli.network.layers import (
    LSTM,
    Bidirectional,
    Conv2D,
    Dense,
    Layer,
    Recurrent,
)
from lstmcli.network.layers.base import Container, shape_after, through, walk
from lstmcli.network.layers.bidirectional import MERGES
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import SIDE, Model

CHUNK = 256  # items at a time: wide enough for BLAS, small enough for the cache
_CHUNK_PIXELS = 100_000  # and no more images than have this many, since their layers are deep
_BLOCK_VALUES = 8192  # steps times items that go through one of a stack's layers at a time
_RAGGED_VALUES = 200_000  # of the inputs of different sizes that are run together
_LOCAL = "conv2d", "max_pool2d", "space_to_depth"  # a column of their output sees only near ones


def fastest(layer: Recurrent) -> Recurrent | TunedLSTM:
    """What to `run` it with."""
    return TunedLSTM(layer) if isinstance(layer, LSTM) and layer.is_standard else layer


def _fastest_convolution(layer: Conv2D, model: Model) -> TunedConv2D:
    if model.takes.kind == "line" and LineWinogradConv2D.suits(layer):
        return LineWinogradConv2D(layer)
    return WinogradConv2D(layer) if WinogradConv2D.suits(layer) else TunedConv2D(layer)


class _Engine:
    """A model's weights in the order that is fast. Its arrays have the batch's axis in front."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._recurrent: dict[Layer, Recurrent | TunedLSTM] = {
            x: fastest(x) for x in model.recurrent_layers
        }
        self._convolutions: dict[Layer, TunedConv2D] = {
            layer: _fastest_convolution(layer, model)
            for layer in walk(model.layers)
            if isinstance(layer, Conv2D)
        }
        self._stack = model.recurrent_layers if model.is_stack else ()
        is_scaled = np.any(model.mean) or np.any(np.subtract(model.std, 1))
        self._scale: Callable[[Floats], Floats] = model.scale if is_scaled else np.asarray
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
            return self._recurrent[layer].run(x, layer.zero_state())[0]
        return self._convolutions.get(layer, layer).apply(x)

    @np.errstate(all="ignore")
    def run(self, batch: Floats) -> tuple[Floats, Values]:
        """The outputs, and the final state of a stack's last recurrent layer."""
        if not self._stack:
            return through(self._model.layers, self._scale(batch), self.apply), {}
        skipped = int(self.blank_rows(batch).min())
        states = list(self._after_blank_rows(skipped))
        block = max(1, _BLOCK_VALUES // len(batch))
        for start in range(skipped, batch.shape[1], block):
            x = self._scale(batch[:, start : start + block])
            for index, recurrent in enumerate(self._stack):
                x, states[index] = self._recurrent[recurrent].run(x, states[index])
        return plain.read_out(self._model, x[:, -1]), states[-1]

    @np.errstate(all="ignore")
    def run_ragged(self, items: Sequence[Floats]) -> list[Floats]:
        each, layers = [self._scale(item) for item in items], self._model.layers
        if local := list(takewhile(lambda layer: layer.TYPE in _LOCAL, layers)):
            each = self._apply_side_by_side(local, each)
        for layer in layers[len(local) :]:
            each = self._apply_together(layer, each)
        return each

    def _apply_side_by_side(self, layers: list[Layer], each: list[Floats]) -> list[Floats]:
        """As one wide image, with gaps that are kept at zero as each one's padding would be."""
        multiple = self._model.size_multiple[1]
        reach = max((x.kernel.shape[1] // 2 for x in layers if isinstance(x, Conv2D)), default=0)
        widths = np.array([x.shape[1] for x in each])
        pitches = (-(-widths // multiple) + reach) * multiple
        starts = pitches.cumsum() - pitches
        wide = np.zeros((1, len(each[0]), pitches.sum(), each[0].shape[2]), np.float32)
        for x, start in zip(each, starts, strict=True):
            wide[0, :, start : start + x.shape[1]] = x
        for layer in layers:
            wide, shrink = self.apply(layer, wide), layer.shrinks_by[1]
            starts, pitches = starts // shrink, pitches // shrink
            widths = -(-widths // shrink) if isinstance(layer, Conv2D) else widths // shrink
            wide[:, :, np.arange(wide.shape[2]) >= (starts + widths).repeat(pitches)] = 0
        return [
            wide[0, :, start : start + width] for start, width in zip(starts, widths, strict=True)
        ]

    def _apply_together(self, layer: Layer, each: list[Floats]) -> list[Floats]:
        if isinstance(layer, Bidirectional):
            forward = self._apply_together(layer.forward, each)
            backward = self._apply_together(layer.backward, [x[::-1] for x in each])
            return [MERGES[layer.merge](f, b[::-1]) for f, b in zip(forward, backward, strict=True)]
        lengths = np.array([len(x) for x in each])
        if isinstance(lstm := self._recurrent.get(layer), TunedLSTM):
            outputs = lstm.run_ragged(np.concatenate(each), lengths)
        elif isinstance(layer, Dense) and each[0].ndim == 2:
            outputs = layer.apply(np.concatenate(each))
        else:
            return [self.apply(layer, x[None])[0] for x in each]
        return [outputs[start:end] for start, end in pairwise([0, *lengths.cumsum().tolist()])]


def run(model: Model, item: Floats) -> Floats:
    """The outputs for one item. They never depend on what else is being read."""
    outputs: Floats = run_with_states(model, item[None])[0][0]
    return outputs


def run_with_states(model: Model, batch: Floats) -> tuple[Floats, Values]:
    """For a few items of one shape. Also the last recurrent layer's final states, which are empty
    unless the model is a stack."""
    return model.derived(_Engine).run(batch)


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
    """The outputs for items of different sizes, which share what products they can. Each is what
    `run` gives, to float32's rounding."""
    engine = model.derived(_Engine)
    outputs: dict[int, Floats] = {}
    for chunk in _alike(items, by_shape=model.gives == "map"):
        own = [items[index] for index in chunk]
        if len(own) == 1:
            outputs[chunk[0]] = run(model, own[0])
        elif model.gives == "map":
            outputs.update(zip(chunk, engine.run(np.stack(own))[0], strict=True))
        else:
            outputs.update(zip(chunk, engine.run_ragged(own), strict=True))
    return [outputs[index] for index in range(len(items))]


def _alike(items: Sequence[Floats], by_shape: bool) -> Iterator[list[int]]:
    """The indices of items of about one size, or of just one shape, a bounded number at a time."""
    chunk: list[int] = []
    for index in sorted(range(len(items)), key=lambda index: items[index].shape):
        is_other = by_shape and chunk and items[index].shape != items[chunk[0]].shape
        if is_other or len(chunk) * items[index].size > _RAGGED_VALUES:
            yield chunk
            chunk = []
        chunk.append(index)
    yield from [chunk] if chunk else []


def _chunks(keys: NDArray[np.intp], size: int) -> list[NDArray[np.intp]]:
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
