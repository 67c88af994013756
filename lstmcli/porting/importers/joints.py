"""How a model's layers are joined, which weights alone do not say: the read-out, the activations
and a skip connection. The user's choices go in, and each guess that remains is noted."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from lstmcli.errors import Error
from lstmcli.network.layers import Bidirectional, Dense, Layer, Recurrent
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.base import Weighted, walk
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.repeat import Repeat
from lstmcli.network.layers.scale import Scale
from lstmcli.porting.importers.choices import Choices, Decoder
from lstmcli.porting.importers.draft import Draft

_READ_OUTS = {"last_step": "last-step", "final_states": "final-states", "flatten": "flatten"}
_READ_OUTS |= {"mean_of_steps": "mean", "max_of_steps": "max"}


def read_out_of(draft: Draft) -> str:
    """By its name in --readout."""
    if draft.has_steps:
        return "every-step"
    return _READ_OUTS[[layer for layer in draft.chain if layer.IS_READ_OUT][-1].TYPE]


def with_read_out(draft: Draft, wanted: str | None) -> Draft:
    found = read_out_of(draft)
    if wanted is None or wanted == found:
        return draft
    misfit = Error(f"its read-out is {found}, and --readout {wanted} does not fit; leave that out")
    place = draft.end_of_steps - (not draft.has_steps)
    if not (draft.has_steps or draft.layers[place].IS_READ_OUT):  # it lies within a skip
        raise misfit
    before = replace(draft, layers=draft.layers[:place])
    changed = before.read_out(wanted)
    is_merged = isinstance(before.last, Bidirectional) and not before.last_bidirectional
    width = before.width if draft.has_steps else before.add(draft.layers[place]).width
    if changed.width != width or (is_merged and wanted == "final-states"):
        raise misfit
    return replace(changed, layers=(*changed.layers, *draft.layers[draft.end_of_steps :]))


def recurrent_places(draft: Draft) -> list[int]:
    return [n for n, x in enumerate(draft.layers) if isinstance(x, Recurrent | Bidirectional)]


def with_decoder(draft: Draft, decoder: Decoder | None) -> Draft:
    if decoder is None:
        return draft
    last, first = recurrent_places(draft)[decoder.place - 1 : decoder.place + 1]
    encoder = replace(draft, layers=draft.layers[: last + 1]).read_out("final-states")
    between, after = draft.layers[last + 1 : first], draft.layers[first:]
    return replace(draft, layers=(*encoder.layers, *between, Repeat(decoder.steps), *after))


def with_cells(draft: Draft, choices: Choices) -> Draft:
    if gate := choices.gate_activation:
        draft = draft.change(draft.recurrent_layers, gate_activation=gate)
    elif "gate" in draft.guessed:
        gate = draft.recurrent_layers[0].activations[0]
        draft = draft.note(f"the gates use {gate} (--gate-activation)")
    if cell := choices.cell_activation:
        return draft.change(draft.recurrent_layers, candidate_activation=cell, cell_activation=cell)
    if "cell" in draft.guessed:
        has_lstm = any("c" in layer.STATES for layer in draft.recurrent_layers)
        return draft.note(f"{'g and c use' if has_lstm else 'n uses'} tanh (--cell-activation)")
    return draft


def hidden_sites(draft: Draft) -> list[Layer]:
    """The layers that --hidden-activation follows: each inner Dense layer or, where the activation
    is not recorded, the batch normalisation after it."""
    *inner, _ = (layer for layer in walk(draft.layers) if isinstance(layer, Weighted))
    pairs = pairwise(draft.layers) if "hidden" in draft.guessed else ()
    normalised = {layer: following for layer, following in pairs if isinstance(following, Scale)}
    return [normalised.get(layer, layer) for layer in inner if isinstance(layer, Dense)]


def hidden_activations(draft: Draft, choices: Choices) -> dict[Layer, str]:
    """Those that the user has chosen."""
    sites, given = hidden_sites(draft), choices.hidden_activation
    names = [given] if isinstance(given, str) else list(given or ())
    if sites and len(names) not in (0, 1, len(sites)):
        raise Error(
            f"--hidden-activation has {len(names)} names, and the model has {len(sites)} inner "
            "Dense layer(s); give one for each, or one for all"
        )
    return dict(zip(sites, names * len(sites), strict=False))


def read_out_site(draft: Draft) -> Layer | None:
    """The layer that --readout-activation follows. With no Dense layer after it, there is none."""
    end = draft.end_of_steps
    has_head = any(isinstance(layer, Dense) for layer in draft.layers[end:])
    return draft.layers[end - 1] if has_head else None


def with_activations(draft: Draft, choices: Choices) -> Draft:
    chosen = hidden_activations(draft, choices)
    if choices.hidden_activation and not chosen:
        draft = draft.note("--hidden-activation changes nothing: no Dense layer feeds another")
    elif not chosen and "hidden" in draft.guessed and (sites := hidden_sites(draft)):
        chosen = dict.fromkeys(sites, "relu")
        draft = draft.note("relu comes between the Dense layers (--hidden-activation)")
    if choices.readout_activation and (site := read_out_site(draft)):
        chosen[site] = choices.readout_activation
    elif choices.readout_activation:
        draft = draft.note("--readout-activation changes nothing: no Dense layer follows")
    draft = _activate(draft, chosen)

    if choices.output_activation:
        return with_ending(draft, choices.output_activation)
    if "output" in draft.guessed:
        output = getattr(draft.last, "activation", "linear")
        endings = {"linear": "logits, with no activation", "softmax": "those of a softmax"}
        words = endings.get(output, f"{output}s")
        draft = draft.note(f"the outputs are {words} (--output-activation)")
    return draft


def with_ending(draft: Draft, activation: str) -> Draft:
    if isinstance(draft.last, Dense | Activation):
        return draft.change_last(activation=activation)
    return draft.activate(activation)


def _activate(draft: Draft, after: Mapping[Layer, str]) -> Draft:
    layers: list[Layer] = []
    for layer in draft.layers:
        stands_alone = after.get(layer, "linear") != "linear" and not isinstance(layer, Dense)
        layers += [layer, Activation(after[layer])] if stands_alone else [layer]
    draft = replace(draft, layers=tuple(layers))
    for layer, activation in after.items():
        draft = draft.change([layer], activation=activation) if isinstance(layer, Dense) else draft
    return draft


def with_skip(draft: Draft, skip: str | int | None) -> Draft:
    if skip is None and "skip" in draft.guessed:
        return draft.note("no input is added to the outputs (--skip)")
    if skip is not None and any(isinstance(layer, InputSkip) for layer in draft.layers):
        raise Error("it records a skip connection of its own; leave out --skip")
    if skip in (None, "none"):
        return draft
    try:
        return draft.skip(replace(draft, layers=()), skip if isinstance(skip, int) else None)
    except Error as error:
        raise Error(
            f"it has {draft.features} input(s), counted from 0, and {draft.width} output(s), so "
            f"--skip {skip} does not fit; leave that out"
        ) from error
