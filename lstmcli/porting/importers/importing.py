"""From another program's file to a model: tell the format, read it, and settle what it omits."""

from pathlib import Path

import numpy as np

from lstmcli import __version__
from lstmcli.errors import Error, errors_for_path, parsing, require
from lstmcli.network.model import Model
from lstmcli.porting.importers import coef_file, other_formats
from lstmcli.porting.importers.choices import Choices
from lstmcli.porting.importers.draft import ADVICE, Draft
from lstmcli.porting.importers.limits import open_zip
from lstmcli.porting.importers.pytorch import state_dict, torch_file
from lstmcli.porting.importers.pytorch.state_dict import StateDict
from lstmcli.porting.importers.settling import settle

__all__ = ["Choices", "import_model"]


def import_model(path: Path, choices: Choices | None = None) -> Model:
    """The provenance of the result has the `format` found, and `notes` of what was assumed."""
    choices = choices or Choices()
    # Overflow ends in values that are not finite, which the layers refuse.
    with errors_for_path(path), np.errstate(all="ignore"):
        start = _first_bytes(path)
        with parsing("model file", ADVICE):
            found = _read(path, start, choices)
            draft = state_dict.read(found, choices) if isinstance(found, StateDict) else found
        if choices.key is not None and not (isinstance(found, StateDict) and found.key):
            draft = draft.note("--key changes nothing: this is no PyTorch checkpoint")
        provenance = {"made_by": f"lstmcli {__version__} import", "source": path.name}
        return settle(draft, choices, provenance)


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


def _read(path: Path, start: bytes, choices: Choices) -> Draft | StateDict:
    other_formats.check_start(path, start)
    if start[4:9] == b"\0\0\0\0{":
        require("safetensors", "convert", "a safetensors file")
        from lstmcli.porting.importers.pytorch import safetensors_file

        return safetensors_file.load(path)
    if start.startswith(b"PK"):
        return _read_zip(path, choices.key)
    if start.startswith(b"\x89HDF"):
        require("h5py", "convert", "a Keras file")
        from lstmcli.porting.importers.keras.keras_file import read_h5

        return read_h5(path, choices)
    if start.startswith(b"\x80"):
        return torch_file.load_legacy(path, choices.key)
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
