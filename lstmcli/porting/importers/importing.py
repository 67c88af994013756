"""From another program's file to a model: tell the format, read it, and settle what it omits."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lstmcli import __version__
from lstmcli.errors import Error, errors_for_path, parsing, require
from lstmcli.network.model import SIDE, Model, digit_labels, stack
from lstmcli.porting.importers import coef_file, other_formats, state_dict, torch_file
from lstmcli.porting.importers.draft import ADVICE, SECOND_BIASES, Draft
from lstmcli.porting.importers.limits import open_zip
from lstmcli.porting.importers.state_dict import StateDict

_STD_OF_BYTES = 20  # a model that divides its input by this much or more takes pixels of 0 to 255


@dataclass(frozen=True)
class Choices:
    """What the user says. Each stands in place of what the file has, or of our guess."""

    mean: float | None = None
    std: float | None = None
    gate_activation: str | None = None
    hidden_activation: str | None = None
    output_activation: str | None = None
    cell_activation: str | None = None
    key: str | None = None


def import_model(path: Path, choices: Choices | None = None) -> Model:
    """The provenance of the result has the `format` found, and `notes` of what was assumed."""
    choices = choices or Choices()
    # Overflow ends in values that are not finite, which the layers refuse.
    with errors_for_path(path), np.errstate(all="ignore"):
        start = _first_bytes(path)
        with parsing("model file", ADVICE):
            found = _read(path, start, choices.key)
            draft = state_dict.read(found) if isinstance(found, StateDict) else found
        if choices.key is not None and not (isinstance(found, StateDict) and found.key):
            draft = draft.note("--key changes nothing: this is no PyTorch checkpoint")
        draft = _settle_activations(_settle_scaling(draft, choices), choices)
        provenance: dict[str, Any] = {
            "made_by": f"lstmcli {__version__} import",
            "source": path.name,
            "format": draft.format,
            "notes": list(draft.notes),
        }
        if any(bias.any() for bias in draft.second_biases):
            provenance[SECOND_BIASES] = [bias.tolist() for bias in draft.second_biases]
        labels = digit_labels(draft.width) if draft.lstms[0].inputs == SIDE else ()
        return stack(
            draft.lstms, draft.denses, labels, mean=draft.mean, std=draft.std, provenance=provenance
        )


def _first_bytes(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        other_formats.check_folder(path)
        raise Error("is not a regular file; name a .keras, .h5, .pt, .safetensors, .onnx or .h")
    with path.open("rb") as file:
        start = file.read(512)
    if not start:
        raise Error(f"the file is empty; {ADVICE}")
    if start.startswith(b"version https://git-lfs"):
        raise Error("is a Git LFS pointer, not the model itself; fetch it with `git lfs pull`")
    return start


def _read(path: Path, start: bytes, key: str | None) -> Draft | StateDict:
    other_formats.check_start(path, start)
    if start[4:9] == b"\0\0\0\0{":
        require("safetensors", "convert", "a safetensors file")
        from lstmcli.porting.importers import safetensors_file

        return safetensors_file.load(path)
    if start.startswith(b"PK"):
        return _read_zip(path, key)
    if start.startswith(b"\x89HDF"):
        require("h5py", "convert", "a Keras file")
        from lstmcli.porting.importers.keras_file import read_h5

        return read_h5(path)
    if start.startswith(b"\x80"):
        return torch_file.load_legacy(path, key)
    if start.startswith(b"\x08"):  # protobuf's tag for the first field, `ir_version`
        require("onnx", "convert", "an ONNX file")
        from lstmcli.porting.importers.onnx_graph import read

        return read(path)
    if path.suffix.lower() in (".h", ".hpp", ".c") or (
        b"\0" not in start and coef_file.is_in(path)
    ):
        return coef_file.read(path)
    raise other_formats.unrecognised(path)


def _read_zip(path: Path, key: str | None) -> Draft | StateDict:
    with open_zip(path) as archive:
        names = archive.namelist()
        if "config.json" in names:
            require("h5py", "convert", "a Keras file")
            from lstmcli.porting.importers.keras_file import read_archive

            return read_archive(archive)
        if any(name.endswith("/data.pkl") for name in names):
            return torch_file.load_zip(archive, key)
    if "header.npy" in names:
        raise Error("is an lstmcli model already; use it with --model")
    raise other_formats.unrecognised(path)


def _settle_scaling(draft: Draft, choices: Choices) -> Draft:
    mean, std = draft.mean, draft.std
    if (mean, std) == (0, 1):
        why = "the file records no input scaling"
    elif abs(std) >= _STD_OF_BYTES and not draft.takes_unit_pixels:
        why = f"it divides its input by {std:g}, as if that were pixels of 0 to 255"
        mean, std = _unrounded(mean / 255), _unrounded(std / 255)
    else:
        why = "it scales its own input, which is taken to be pixel/255"
    mean = mean if choices.mean is None else choices.mean
    std = std if choices.std is None else choices.std
    draft = replace(draft, mean=mean, std=std)
    if draft.takes_unit_pixels or (choices.mean, choices.std) != (None, None):
        return draft
    fed = "pixel/255" if (mean, std) == (0, 1) else f"(pixel/255 - {mean:g}) / {std:g}"
    return draft.note(f"the first LSTM takes {fed}: {why} (--mean, --std)")


def _unrounded(value: float) -> float:
    """Undo float32's rounding of 1/255, which would leave a std of 0.99999994."""
    short = float(f"{value:.5g}")
    return short if math.isclose(short, value, rel_tol=2e-7) else value


def _settle_activations(draft: Draft, choices: Choices) -> Draft:
    if not draft.lstms:
        raise Error("holds no LSTM layer; import a model that has one")
    if gate := choices.gate_activation:
        draft = draft.change(draft.lstms, gate_activation=gate)
    elif "gate" in draft.guessed:
        gate = draft.lstms[0].gate_activation
        draft = draft.note(f"the gates use {gate} (--gate-activation)")
    if cell := choices.cell_activation:
        draft = draft.change(draft.lstms, candidate_activation=cell, cell_activation=cell)
    elif "cell" in draft.guessed:
        draft = draft.note("g and c use tanh (--cell-activation)")

    if len(draft.denses) > 1 and (choices.hidden_activation or "hidden" in draft.guessed):
        draft = draft.change(draft.denses[:-1], activation=choices.hidden_activation or "relu")
        if not choices.hidden_activation:
            draft = draft.note("relu comes between the Dense layers (--hidden-activation)")
    elif choices.hidden_activation:
        draft = draft.note("--hidden-activation changes nothing: no Dense layer feeds another")

    if output := choices.output_activation:
        return draft.change_last(activation=output) if draft.denses else draft.activate(output)
    if "output" in draft.guessed:
        output = draft.denses[-1].activation if draft.denses else "linear"
        endings = {"linear": "logits, with no activation", "softmax": "those of a softmax"}
        ending = endings.get(output, f"{output}s")
        draft = draft.note(f"the outputs are {ending} (--output-activation)")
    return draft
