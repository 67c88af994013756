"""From a draft to a model: the user's choices go in, and each guess that remains is noted."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.layers import Bidirectional, Dense, Layer
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.base import Weighted, walk
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import SIDE, Input, Model, digit_labels
from lstmcli.porting.importers.choices import Choices, Numbers
from lstmcli.porting.importers.draft import SECOND_BIASES, TOOK_BYTES, Array, Draft

_STD_OF_BYTES = 20  # a digit model that divides its input by this much takes pixels of 0 to 255
_STDS_OF_IMAGES = 255, 127.5  # which mark a model of any other width as one of images too
_READ_OUTS = {"last_step": "last-step", "final_states": "final-states", "flatten": "flatten"}
_READ_OUTS |= {"mean_of_steps": "mean", "max_of_steps": "max"}


def settle(draft: Draft, choices: Choices, provenance: dict[str, Any]) -> Model:
    if not draft.recurrent_layers:
        raise Error("holds no LSTM or GRU layer; import a model that has one")
    draft = _settle_steps(_settle_read_out(draft, choices.readout), choices.steps)
    has_scaler = any(np.size(np.asarray(given)) > 1 for given in (choices.mean, choices.std))
    takes_digit = draft.features == SIDE and draft.steps in (None, SIDE) and not has_scaler
    draft = _settle_activations(_settle_scaling(draft, choices, takes_digit), choices)
    labels = digit_labels(draft.width) if takes_digit and not draft.has_steps else ()
    if (choices.output_scale, choices.output_offset) != (None, None):
        scale = _each(choices.output_scale, 1, draft.width, "--output-scale", "outputs")
        offset = _each(choices.output_offset, 0, draft.width, "--output-offset", "outputs")
        draft, labels = draft.normalise(0, scale, offset), ()
    provenance = provenance | {"format": draft.format, "notes": list(draft.notes)}
    if draft.took_bytes:
        provenance[TOOK_BYTES] = True
    if any(bias.any() for bias in draft.second_biases):
        provenance[SECOND_BIASES] = [bias.tolist() for bias in draft.second_biases]
    return Model(
        draft.layers,
        Input.digit() if takes_digit else Input.sequence(draft.features, draft.steps),
        "classes" if labels else "numbers",
        draft.mean,
        draft.std,
        labels,
        provenance=provenance,
    )


def _settle_read_out(draft: Draft, wanted: str | None) -> Draft:
    place = next((n for n, x in enumerate(draft.layers) if x.IS_READ_OUT), None)
    found = "every-step" if place is None else _READ_OUTS[draft.layers[place].TYPE]
    if wanted in (None, found):
        return draft
    if place is None:
        place = 1 + max(n for n, layer in enumerate(draft.layers) if not layer.IS_PER_STEP)
    before = replace(draft, layers=draft.layers[:place])
    changed = before.read_out(wanted or found)
    is_merged = isinstance(before.last, Bidirectional) and not before.last_bidirectional
    width = before.width if draft.has_steps else before.add(draft.layers[place]).width
    if changed.width != width or (is_merged and wanted == "final-states"):
        raise Error(f"its read-out is {found}, and --readout {wanted} does not fit; leave that out")
    after = (layer for layer in draft.layers[place:] if not layer.IS_READ_OUT)
    return replace(changed, layers=(*changed.layers, *after))


def _settle_steps(draft: Draft, steps: int | None) -> Draft:
    if steps is None:
        return draft
    if steps != draft.steps and any(isinstance(layer, Flatten) for layer in draft.layers):
        raise Error(f"it flattens exactly {draft.steps} steps, and not {steps}; leave out --steps")
    return replace(draft, steps=steps)


def _each(given: Numbers, default: float, count: int, option: str, what: str) -> Array:
    numbers = np.ravel(default if given is None else given).astype(float)
    if len(numbers) not in (1, count):
        raise Error(
            f"{option} has {len(numbers)} numbers, and the model has {count} {what}; give one "
            "for each, or one for all, with a point as the decimal mark"
        )
    return numbers


def _settle_scaling(draft: Draft, choices: Choices, takes_digit: bool) -> Draft:
    mean, std = draft.mean, draft.std
    is_of_images = any(math.isclose(std, each, rel_tol=1e-6) for each in _STDS_OF_IMAGES)
    takes_bytes = is_of_images or (takes_digit and abs(std) >= _STD_OF_BYTES)
    takes_bytes &= not draft.is_our_export
    has_scaling_layer = isinstance(draft.layers[0], Scale)
    value = "pixel/255" if takes_digit or takes_bytes else "value"
    if takes_bytes:
        why = f"it divides its input by {std:g}, as if that were pixels of 0 to 255"
        mean, std = _unrounded(mean / 255), _unrounded(std / 255)
        draft = replace(draft, took_bytes=True)
    elif (mean, std) == (0, 1) and not has_scaling_layer:
        why = "the file records no input scaling"
    else:
        why = "it scales its own input" + ", which is taken to be pixel/255" * takes_digit
    if (choices.mean, choices.std) == (None, None):
        draft = replace(draft, mean=mean, std=std)
        fed = f"({value} - {mean:g}) / {std:g}"
        if (mean, std) == (0, 1):
            fed = "each value as it is" if value == "value" else value
        note = f"the first layer takes {fed}: {why} (--mean, --std)"
        return draft if draft.is_our_export else draft.note(note)
    if has_scaling_layer:
        draft = draft.note("--mean and --std apply before the model's own Scale layer")
    means = _each(choices.mean, mean, draft.features, "--mean", "features")
    stds = _each(choices.std, std, draft.features, "--std", "features")
    if len(means) == len(stds) == 1:
        return replace(draft, mean=means.item(), std=stds.item())
    scaler = replace(draft, layers=(), mean=0.0, std=1.0).normalise(means, 1 / stds, 0)
    return replace(scaler, layers=(*scaler.layers, *draft.layers))


def _unrounded(value: float) -> float:
    """Undo float32's rounding of 1/255, which would leave a std of 0.99999994."""
    short = float(f"{value:.5g}")
    return short if math.isclose(short, value, rel_tol=2e-7) else value


def _settle_activations(draft: Draft, choices: Choices) -> Draft:
    if gate := choices.gate_activation:
        draft = draft.change(draft.recurrent_layers, gate_activation=gate)
    elif "gate" in draft.guessed:
        gate = draft.recurrent_layers[0].activations[0]
        draft = draft.note(f"the gates use {gate} (--gate-activation)")
    if cell := choices.cell_activation:
        draft = draft.change(
            draft.recurrent_layers, candidate_activation=cell, cell_activation=cell
        )
    elif "cell" in draft.guessed:
        has_lstm = any("c" in layer.STATES for layer in draft.recurrent_layers)
        draft = draft.note(f"{'g and c use' if has_lstm else 'n uses'} tanh (--cell-activation)")

    *inner, _ = (layer for layer in walk(draft.layers) if isinstance(layer, Weighted))
    hidden: list[Layer] = [layer for layer in inner if isinstance(layer, Dense)]
    if hidden and (choices.hidden_activation or "hidden" in draft.guessed):
        draft = _activate_hidden(draft, hidden, choices.hidden_activation or "relu")
        if not choices.hidden_activation:
            draft = draft.note("relu comes between the Dense layers (--hidden-activation)")
    elif choices.hidden_activation:
        draft = draft.note("--hidden-activation changes nothing: no Dense layer feeds another")

    ending = draft.last if isinstance(draft.last, Dense | Activation) else None
    if output := choices.output_activation:
        return draft.change_last(activation=output) if ending else draft.activate(output)
    if "output" in draft.guessed:
        output = ending.activation if ending else "linear"
        endings = {"linear": "logits, with no activation", "softmax": "those of a softmax"}
        words = endings.get(output, f"{output}s")
        draft = draft.note(f"the outputs are {words} (--output-activation)")
    return draft


def _activate_hidden(draft: Draft, hidden: list[Layer], activation: str) -> Draft:
    """Batch normalisation after a Dense layer comes before the activation that is guessed."""
    waiting = {
        layer: following
        for layer, following in pairwise(draft.layers)
        if layer in hidden and isinstance(following, Scale) and "hidden" in draft.guessed
    }
    draft = draft.change([x for x in hidden if x not in waiting], activation=activation)
    changed = replace(draft, layers=())
    for layer in draft.layers:
        changed = changed.add(layer)
        changed = changed.activate(activation) if layer in waiting.values() else changed
    return changed
