"""A model over a sequence that arrives in blocks of rows, in memory that does not grow."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lstmcli.engine import tuned
from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers import LastStep, Layer, Recurrent
from lstmcli.network.layers.base import Container
from lstmcli.network.layers.global_pool import GlobalPool, MeanOfSteps
from lstmcli.network.model import Model

Outputs = tuple[Sequence[int], Floats]  # the last step read for each row of outputs, and the rows
_STEPS_AT_A_TIME = 200_000  # in all the windows of a batch


def can_run_by_step(model: Model) -> bool:
    return all(
        layer.IS_PER_STEP or isinstance(layer, Recurrent | LastStep | GlobalPool)
        for layer in model.chain
    )


class _Stream:
    """Runs layers on one block after another, and keeps what the next block needs."""

    def __init__(self, model: Model) -> None:
        self._states = {layer: layer.zero_state() for layer in model.recurrent_layers}
        self._runs = {layer: tuned.fastest(layer).run for layer in model.recurrent_layers}
        self._pooled: Floats = np.empty(0)  # of the rows so far, in float64
        self.steps = 0  # before this block

    def apply(self, layer: Layer, x: Floats) -> Floats:
        if isinstance(layer, Container):
            return layer.combine(x, self.apply)
        if isinstance(layer, Recurrent):
            x, self._states[layer] = self._runs[layer](x, self._states[layer])
            return x
        if not isinstance(layer, GlobalPool):
            return layer.apply(x)
        pooled = layer.apply(x.astype(float))
        if self.steps and isinstance(layer, MeanOfSteps):
            pooled = (self._pooled * self.steps + pooled * x.shape[1]) / (self.steps + x.shape[1])
        elif self.steps:
            pooled = np.maximum(self._pooled, pooled)
        self._pooled = pooled
        return pooled.astype(np.float32)


def by_step(model: Model, blocks: Iterable[Floats]) -> Iterator[Outputs]:
    """The blocks as one sequence, for a model that can run by step."""
    stream = _Stream(model)
    for block in blocks:
        with np.errstate(all="ignore"):
            y = model.scale(block)[None]
            for layer in model.layers:
                y = stream.apply(layer, y)
        if model.gives_every_step:
            yield range(stream.steps + 1, stream.steps + len(block) + 1), y[0]
        stream.steps += len(block)
    if stream.steps and not model.gives_every_step:
        yield [stream.steps], y


def at_once(model: Model, blocks: Iterable[Floats], most_steps: int) -> Iterator[Outputs]:
    """The same for any model, which takes memory for every row."""
    kept, steps = [], 0
    for block in blocks:
        kept.append(block)
        if (steps := steps + len(block)) > most_steps:
            raise Error(f"has more than the {most_steps:,} rows of one sequence; use --window")
    try:
        y = tuned.run(model, np.vstack(kept))
    except Error as error:
        advice = "use --window" if steps > model.fewest_steps else "give it more rows"
        raise Error(f"{error.reason}; {advice}") from error
    if not model.gives_every_step:
        yield [steps], y[None]
    elif any(layer.STARTS_STEPS for layer in model.chain):  # a decoder counts its own steps
        yield range(1, len(y) + 1), y
    else:  # after a convolution or pooling, there are fewer rows than steps
        yield [model.steps_for(row) for row in range(1, len(y) + 1)], y


def by_window(model: Model, blocks: Iterable[Floats], window: int) -> Iterator[Outputs]:
    """Each run of `window` rows is a sequence. Of outputs at every step, the last are given."""
    rows, steps = np.empty((0, model.inputs), np.float32), 0
    count = max(1, _STEPS_AT_A_TIME // window)
    for block in blocks:
        rows, steps = np.vstack([rows[max(0, len(rows) - window + 1) :], block]), steps + len(block)
        if len(rows) < window:
            continue
        windows = sliding_window_view(rows, window, axis=0).swapaxes(1, 2)
        for start in range(0, len(windows), count):
            y = tuned.run_batch(model, windows[start : start + count])
            first = steps - len(windows) + start + 1
            yield range(first, first + len(y)), y[:, -1] if model.gives_every_step else y
    if steps < window:
        raise Error(f"has {steps:,} row(s), which do not fill a --window of {window:,}")
