"""The usual ways to join a model's layers, tried on an example. Those that begin alike share
that part of the work."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from lstmcli.engine import tuned
from lstmcli.errors import Error
from lstmcli.network.activations import ACTIVATIONS, HARD_SIGMOID_SLOPES, SOFTMAXES
from lstmcli.network.layers import Bidirectional, Layer, Recurrent
from lstmcli.network.layers.base import Container, Shape, apply_all, shape_after
from lstmcli.porting.importers import joints
from lstmcli.porting.importers.choices import Choices, Decoder
from lstmcli.porting.importers.draft import Array, Draft
from lstmcli.porting.importers.examples import TOLERANCE, Example, shares
from lstmcli.porting.importers.layer_order import READ_OUT_WORDS
from lstmcli.porting.importers.scaling import input_scaling, output_scaling
from lstmcli.porting.importers.settling import frame

GATES = "sigmoid", *HARD_SIGMOID_SLOPES
CELLS = "tanh", "relu", "sigmoid", "linear"
HIDDEN = "relu", "linear", "tanh", "sigmoid"
AFTER_READ_OUT = "linear", "relu", "tanh"
ENDINGS = "linear", "softmax", "log_softmax", "sigmoid", "tanh", "relu"
_NEVER_BEFORE_A_SKIP = "relu", *SOFTMAXES  # what corrects a signal must be able to go either way
_MOST_MIXED = 4  # inner Dense layers; more are given one activation between them
_MOST_SAMPLES, _MOST_STEPS = 32, 5000  # that every alternative is tried on

Read = Callable[[Choices], Draft]
Sites = dict[Layer, Sequence[str]]  # the activations to try after each of these layers


def alternatives(read: Read, choices: Choices, example: Example) -> list[Choices]:
    """The choices that are worth trying on the whole example: those that reproduce a part of it,
    the closest first."""
    if not (draft := read(choices)).guessed:
        return [replace(choices, readout=name) for name in _read_outs(draft, choices, example)]
    found: list[tuple[float, Choices]] = []
    with np.errstate(all="ignore"):
        for framing, draft in _frames(read, choices, example):
            found += _within(draft, framing, example)
    return [each for _, each in sorted(found, key=lambda pair: pair[0])]


def _open(given: Any, is_guessed: bool, usual: Sequence[Any]) -> Sequence[Any]:
    return usual if is_guessed and given is None else [given]


def _frames(read: Read, choices: Choices, example: Example) -> Iterator[tuple[Choices, Draft]]:
    """The alternatives that change the recurrent layers or the outputs' shape."""
    first = read(choices)
    gates = _open(choices.gate_activation, "gate" in first.guessed, GATES)
    cells = _open(choices.cell_activation, "cell" in first.guessed, CELLS)
    for readout in _read_outs(first, choices, example):
        with suppress(Error):  # such as a read-out that is too wide for the Dense layer after it
            draft = read(replace(choices, readout=readout))
            decoders = _decoders(draft, readout, example)
            for decoder, gate, cell in itertools.product(decoders, gates, cells):
                changes = {"gate_activation": gate, "cell_activation": cell}
                framing = replace(choices, readout=readout, decoder=decoder, **changes)
                framed = frame(draft, framing)
                if example.fits(shape_after(framed.layers, example.batch.shape[1:])):
                    yield framing, framed


def _read_outs(draft: Draft, choices: Choices, example: Example) -> Sequence[str | None]:
    if choices.readout:
        return [choices.readout]
    if "read-out" not in draft.guessed:
        # A stream's outputs can be kept from every call, or from the last.
        is_stream = draft.is_stream and example.batch.shape[1] > 1
        return ["last-step", "every-step"] if is_stream else [None]
    if choices.steps == 1:
        return ["last-step"]
    is_two_way = any(isinstance(layer, Bidirectional) for layer in draft.layers)
    return [name for name in READ_OUT_WORDS if is_two_way or name != "final-states"]


def _decoders(draft: Draft, readout: str | None, example: Example) -> list[Decoder | None]:
    steps = example.expected.size // (len(example.batch) * draft.width)
    if "read-out" not in draft.guessed or readout != "every-step" or steps < 2:
        return [None]
    return [None, *(Decoder(n, steps) for n in range(1, len(joints.recurrent_places(draft))))]


def _within(draft: Draft, choices: Choices, example: Example) -> Iterator[tuple[float, Choices]]:
    """The activations and skips of one frame that fit, each with its error."""
    batch, shape = example.batch, shape_after(draft.layers, example.batch.shape[1:])
    count = max(1, min(len(batch), _MOST_SAMPLES, _MOST_STEPS // batch.shape[1]))
    chosen = np.linspace(0, len(batch) - 1, count).astype(int)
    x = input_scaling(draft, choices).apply(batch[chosen])
    expected = example.expected.reshape(len(batch), *shape)[chosen]
    unscaling, skips = output_scaling(shape[-1], choices), _skips(draft, choices, x, shape)
    size = max([1.0, *(np.abs(layer.scale).max() for layer in unscaling)])
    added = np.stack([np.broadcast_to(each, expected.shape) for each in skips.values()])

    endings = _open(choices.output_activation, "output" in draft.guessed, ENDINGS)
    draft = joints.with_ending(draft, "linear") if endings[0] else draft
    hidden, after = joints.hidden_sites(draft), joints.read_out_site(draft)
    branches = (_branches(draft.layers, x, sites) for sites in _sites(draft, choices))
    for y, names in itertools.chain.from_iterable(branches):
        inner: dict[str, Any] = {
            "hidden_activation": tuple(names[site] for site in hidden) or None,
            "readout_activation": names.get(after) if after else None,
        }
        for ending in endings:
            outputs = apply_all(unscaling, ACTIVATIONS[ending or "linear"](y) + added)
            errors = shares(outputs, expected, size).reshape(len(skips), -1).max(axis=1)
            for skip, error in zip(skips, errors.tolist(), strict=True):
                has_skip = skip not in (None, "none")
                is_unusual = has_skip and ending in _NEVER_BEFORE_A_SKIP and len(endings) > 1
                if error <= 2 * TOLERANCE and not is_unusual:  # the whole model has the last word
                    yield error, replace(choices, output_activation=ending, skip=skip, **inner)


def _skips(draft: Draft, choices: Choices, x: Array, shape: Shape) -> dict[Any, Array]:
    """What each choice of --skip adds to the outputs."""
    features, zero = x.shape[-1], np.zeros(1, np.float32)
    terms: dict[Any, Array] = {None: zero, "none": zero}
    if shape[:-1] in ((), x.shape[1:2]):
        rows = x if len(shape) == 2 else x[:, -1]
        terms |= {"all": rows} if features == shape[-1] else {}
        terms |= {n: rows[..., n : n + 1] for n in range(features)}
    if choices.skip is not None or "skip" not in draft.guessed:
        return {choices.skip: terms.get(choices.skip, zero)}
    if input_scaling(draft, choices).takes_digit:  # whose last row is blank, and would fit any
        return {"none": zero}
    same_as_all = 0 if features == shape[-1] == 1 else None
    return {skip: term for skip, term in terms.items() if skip not in (None, same_as_all)}


def _sites(draft: Draft, choices: Choices) -> Iterator[Sites]:
    sites: Sites = {}
    # A relu would hardly ever show after a maximum, so it would make most checks inconclusive.
    is_open = "after" in draft.guessed and joints.read_out_of(draft) != "max"
    if (site := joints.read_out_site(draft)) and (is_open or choices.readout_activation):
        sites[site] = _open(choices.readout_activation, is_open, AFTER_READ_OUT)
    hidden = joints.hidden_sites(draft)
    if chosen := joints.hidden_activations(draft, choices):
        yield sites | {layer: [name] for layer, name in chosen.items()}
    elif len(hidden) <= _MOST_MIXED:
        yield sites | dict.fromkeys(hidden, HIDDEN)
    else:
        yield from (sites | {layer: [name] for layer in hidden} for name in HIDDEN)


def _branches(
    layers: Sequence[Layer], x: Array, sites: Sites
) -> Iterator[tuple[Array, dict[Layer, str]]]:
    """The outputs for every mix of the sites' activations, and that mix."""
    for index, layer in enumerate(layers):
        x = _apply(layer, x)
        if layer in sites:
            for name in sites[layer]:
                for y, later in _branches(layers[index + 1 :], ACTIVATIONS[name](x), sites):
                    yield y, {layer: name} | later
            return
    yield x, {}


def _apply(layer: Layer, x: Array) -> Array:
    if isinstance(layer, Recurrent):
        return tuned.fastest(layer).run(x, layer.zero_state())[0]
    return layer.combine(x, _apply) if isinstance(layer, Container) else layer.apply(x)
