"""From another program's file to a model: tell the format, read it, and settle what it omits."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from lstmcli import __version__
from lstmcli.errors import Error, errors_for_path, parsing, require
from lstmcli.network.model import Model
from lstmcli.porting.importers import coef_file, other_formats
from lstmcli.porting.importers.choices import Choices
from lstmcli.porting.importers.draft import ADVICE, Draft
from lstmcli.porting.importers.keras import keras_weights
from lstmcli.porting.importers.keras.keras_weights import KerasWeights
from lstmcli.porting.importers.limits import open_zip
from lstmcli.porting.importers.pytorch import state_dict, torch_file
from lstmcli.porting.importers.pytorch.state_dict import StateDict
from lstmcli.porting.importers.settling import settle
from lstmcli.porting.stray_weights import stray_weight

__all__ = ["Choices", "Source", "import_model", "open_source"]


class Source(NamedTuple):
    """A file that has been read. What is made of weights alone depends on the choices."""

    path: Path
    contents: Draft | StateDict | KerasWeights

    @property
    def framework_of_weights(self) -> str | None:
        """Who saved it, if it holds weights alone."""
        return {StateDict: "PyTorch", KerasWeights: "Keras"}.get(type(self.contents))

    def read(self, choices: Choices) -> Draft:
        found = self.contents
        with errors_for_path(self.path), np.errstate(all="ignore"), parsing("model file", ADVICE):
            if isinstance(found, StateDict):
                draft = state_dict.read(found, choices)
            else:
                draft = found if isinstance(found, Draft) else keras_weights.read(found, choices)
            if stray := stray_weight(draft.layers):
                raise Error(f"{stray}; {ADVICE}")
        if choices.key is not None and not (isinstance(found, StateDict) and found.key):
            draft = draft.note("--key changes nothing: this is no PyTorch checkpoint")
        return draft

    def model(self, choices: Choices) -> Model:
        """Its provenance has the `format` found, and `notes` of what was assumed."""
        provenance = {"made_by": f"lstmcli {__version__} import", "source": self.path.name}
        with errors_for_path(self.path), np.errstate(all="ignore"):
            return settle(self.read(choices), choices, provenance)


def open_source(path: Path, key: str | None = None) -> Source:
    # Overflow ends in values that are not finite, which the layers refuse.
    with errors_for_path(path), np.errstate(all="ignore"):
        start = _first_bytes(path)
        with parsing("model file", ADVICE):
            return Source(path, _read(path, start, key))


def import_model(path: Path, choices: Choices | None = None) -> Model:
    """With no check."""
    choices = choices or Choices()
    return open_source(path, choices.key).model(choices)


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


def _read(path: Path, start: bytes, key: str | None) -> Draft | StateDict | KerasWeights:
    other_formats.check_start(path, start)
    if start[4:9] == b"\0\0\0\0{":
        require("safetensors", "convert", "a safetensors file")
        from lstmcli.porting.importers.pytorch import safetensors_file

        return safetensors_file.load(path)
    if start.startswith(b"PK"):
        return _read_zip(path, key)
    if start.startswith(b"\x89HDF"):
        require("h5py", "convert", "a Keras file")
        from lstmcli.porting.importers.keras.keras_file import read_h5

        return read_h5(path)
    if start.startswith(b"\x80"):
        return torch_file.load_legacy(path, key)
    if start.startswith(b"\x08"):  # protobuf's tag for the first field, `ir_version`
        require("onnx", "convert", "an ONNX file")
        from lstmcli.porting.importers.onnx.onnx_graph import read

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
            from lstmcli.porting.importers.keras.keras_file import read_archive

            return read_archive(archive)
        if any(name.endswith("/data.pkl") for name in names):
            return torch_file.load_zip(archive, key)
    if "header.npy" in names:
        raise Error("is an lstmcli model already; use it with --model")
    raise other_formats.unrecognised(path)
