"""Running a model on one input, and keeping the values on the way."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from lstmcli.engine import plain
from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers import Layer, Recurrent
from lstmcli.network.layers.base import Container, shape_after
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import Model
from lstmcli.network.scores import scores
from lstmcli.tracing.changes import Change
from lstmcli.tracing.trace import Stage, Trace, colour_range, is_decoder, position_of

_MOST_HELD_VALUES = 200_000_000  # 800 MB


def step_count(model: Model, item: Floats, layer: int) -> int:
    """A recurrent layer's steps, which a convolution or a pooling before it makes fewer."""
    return shape_after(model.chain[: position_of(model, layer)], item.shape)[0]


def record_all(model: Model, item: Floats) -> list[Values]:
    """Each recurrent layer's values, as (steps, width) arrays."""
    with np.errstate(all="ignore"):
        layers = plain.record(model, item)
    for index, values in enumerate(layers):
        model.check_finite(f"in layer {index}", *values.values())
    return layers


def step_by_step(model: Model, item: Floats) -> Iterator[tuple[int, int, Values]]:
    """The step from 1, the layer, and its values. Only a stack can give them in flat memory."""
    layers = model.recurrent_layers
    if model.is_stack:
        for step, now in enumerate(plain.stream(model, item), 1):
            for layer, values in zip(layers, now, strict=True):
                _check_step(model, layer, step, values)
            yield from ((step, index, values) for index, values in enumerate(now))
        return
    counts = [step_count(model, item, index) for index in range(len(layers))]
    widths = (layer.inputs + len(layer.MEANINGS) * layer.units for layer in layers)
    if (
        held := sum(n * width for n, width in zip(counts, widths, strict=True))
    ) > _MOST_HELD_VALUES:
        raise Error(
            f"its records for this input have {held:,} values, past the limit of "
            f"{_MOST_HELD_VALUES:,}; trace a part of the input",
            model.name,
        )
    recorded = record_all(model, item)
    for row, index in itertools.product(range(max(counts)), range(len(layers))):
        if row < counts[index]:
            yield row + 1, index, {name: rows[row] for name, rows in recorded[index].items()}


def _check_step(model: Model, layer: Recurrent, step: int, values: Values) -> None:
    # A gate that overflows takes a state with it.
    model.check_finite(f"at step {step}", *(values[name] for name in ("x", *layer.STATES)))


def _run(
    model: Model, item: Floats, shown: int, steps: set[int]
) -> tuple[dict[int, Values], Floats, list[Stage]]:
    """The values of layer `shown` at `steps`, what the last recurrent layer passes on, and the
    stages after that."""
    kept: dict[int, Values] = {}
    directions = enumerate(model.reads_backward)
    stages: list[Stage] = []  # from the last recurrent layer on
    last = model.chain[position_of(model, -1)]

    def follow(layer: Layer, x: Floats) -> Floats:
        if isinstance(layer, InputSkip):
            y = layer.combine(x, follow)
            if stages:
                stages.append(Stage(layer, stages[-1].y, y, x if x.ndim == 2 else None))
        else:
            y = apply(layer, x)
            if stages or layer is last:
                stages.append(Stage(layer, x, y))
        return y

    def apply(layer: Layer, x: Floats) -> Floats:
        if not isinstance(layer, Recurrent):
            return layer.combine(x, apply) if isinstance(layer, Container) else layer.apply(x)
        index, is_backward = next(directions)
        h, now = np.empty((len(x), layer.units), np.float32), layer.zero_state()
        for row, fed in enumerate(x):
            step = len(x) - row if is_backward else row + 1
            now = {"x": fed, **layer.step(fed, now)}
            _check_step(model, layer, step, now)
            h[row] = now["h"]
            if index == shown and step in steps:
                kept[step] = now
        return h

    x = model.scale(item)
    for layer in model.layers:
        x = follow(layer, x)
    return kept, stages[0].y, stages[1:]


def _answers_so_far(
    model: Model, tail: Sequence[Stage], count: int, rows: list[int]
) -> Floats | None:
    """The outputs, had the steps ended at each of `rows`. None if the model needs the end first."""
    first = next(n for n, x in enumerate(tail) if not (x.layer.IS_PER_STEP or x.layer.IS_IN_LINE))
    read_out, x = tail[first].layer, tail[first].x
    takes_any_length = read_out.IS_READ_OUT and read_out.steps_for(1) == 1
    if any(model.reads_backward) or not takes_any_length or len(x) != count:
        return None
    y = np.stack([read_out.apply(x[: row + 1]) for row in rows])
    for layer, _, _, skipped in tail[first + 1 :]:
        if layer.IS_PER_STEP:
            y = layer.apply(y)
        elif isinstance(layer, InputSkip) and skipped is not None and len(skipped) == count:
            y = layer.add(y, skipped[rows, layer.features])
        else:
            return None
    return y


def _inputs_by_step(model: Model, item: Floats, count: int) -> Floats | None:
    """(count, width). None if the layer's steps are not the input's."""
    if model.takes.kind == "line":
        columns = item.mean(axis=2).clip(0, 1)[::-1].T  # the line, turned clockwise
        return np.stack([part.mean(axis=0) for part in np.array_split(columns, count)])
    return item if len(item) == count else None


@np.errstate(all="ignore")  # an overflow is reported with its step
def trace_layer(
    model: Model, item: Floats, layer: int, steps: set[int], change: Change | None = None
) -> Trace:
    """Run every step, but keep only the first, the last and those in `steps`."""
    if change:
        model, item = change.apply(model, item)
    count = step_count(model, item, layer)
    kept, h, tail = _run(model, item, layer, steps | {1, count})
    order = sorted(kept)
    rows = [step - 1 for step in order]
    values = {name: np.stack([kept[step][name] for step in order]) for name in kept[1]}

    outputs = tail[-1].y if tail else h
    model.check_finite("in the Dense layers", outputs)
    if any(each.STARTS_STEPS for each in model.chain[position_of(model, layer) :]):
        guesses = None  # an encoder's steps are not those of the outputs
    elif outputs.ndim == 1:
        guesses = _answers_so_far(model, tail, count, rows)
    else:
        start = max((n for n, each in enumerate(model.chain) if each.STARTS_STEPS), default=0)
        is_reversed = sum(each.REVERSES for each in model.chain[start:]) % 2
        guesses = outputs[:: -1 if is_reversed else 1][rows] if len(outputs) == count else None
    if guesses is not None:
        model.check_finite("in the Dense layers", guesses)
    if model.reads_digits or model.gives == "ctc":
        outputs = scores(model, outputs)
        guesses = None if guesses is None else scores(model, guesses)

    by_step = None if is_decoder(model, layer) else _inputs_by_step(model, item, count)
    inputs = values["x"] if by_step is None else by_step[rows]
    return Trace(
        model=model,
        item=item,
        change=change or Change(layer),
        layer=layer,
        step_count=count,
        steps=order,
        inputs=inputs,
        inputs_are_the_models=by_step is not None,
        input_range=colour_range(inputs),
        values=values,
        guesses=guesses,
        last_h=h,
        tail=tail,
        scores=outputs,
    )
