"""From a draft to a model, with the user's choices in it."""

from dataclasses import replace
from typing import Any

from lstmcli.errors import Error
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.model import Input, Model, digit_labels
from lstmcli.porting.importers import joints
from lstmcli.porting.importers.choices import Choices
from lstmcli.porting.importers.draft import SECOND_BIASES, Draft
from lstmcli.porting.importers.scaling import input_scaling, output_scaling


def frame(draft: Draft, choices: Choices) -> Draft:
    """With the choices that bear on the recurrent layers, or on the outputs' shape."""
    if not draft.recurrent_layers:
        raise Error("holds no LSTM or GRU layer; import a model that has one")
    draft = joints.with_decoder(joints.with_read_out(draft, choices.readout), choices.decoder)
    steps = choices.steps or draft.steps
    if steps != draft.steps and any(isinstance(layer, Flatten) for layer in draft.chain):
        raise Error(f"it flattens exactly {draft.steps} steps, and not {steps}; leave out --steps")
    return joints.with_cells(replace(draft, steps=steps), choices)


def settle(draft: Draft, choices: Choices, provenance: dict[str, Any]) -> Model:
    draft = joints.with_skip(joints.with_activations(frame(draft, choices), choices), choices.skip)
    scaling, unscaling = input_scaling(draft, choices), output_scaling(draft.width, choices)
    is_classifier = scaling.takes_digit and not (draft.has_steps or unscaling)
    labels = digit_labels(draft.width) if is_classifier else ()
    provenance = provenance | {"format": draft.format, "notes": [*draft.notes, *scaling.notes]}
    if any(bias.any() for bias in draft.second_biases):
        provenance[SECOND_BIASES] = [bias.tolist() for bias in draft.second_biases]
    return Model(
        (*scaling.by_feature, *draft.layers, *unscaling),
        Input.digit() if scaling.takes_digit else Input.sequence(draft.features, draft.steps),
        "classes" if labels else "numbers",
        scaling.mean,
        scaling.std,
        labels,
        provenance=provenance,
        white=scaling.white,
    )
