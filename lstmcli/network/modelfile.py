"""The model file: an uncompressed .npz of float32 arrays and a JSON header (docs/models.md)."""

import dataclasses
import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

import lstmcli_weights
from lstmcli.errors import Error, about, parsing
from lstmcli.files import write_atomically
from lstmcli.network.model import LSTM, Dense, Model, check_size

FORMAT = "lstmcli-model"
VERSION = 1
BUNDLED = ("default", "article")
_LAYER_TYPES: dict[str, type[LSTM] | type[Dense]] = {"lstm": LSTM, "dense": Dense}
_NOT_OURS = "not an lstmcli model; convert other formats with `lstmcli import`"
_ADVICE = "copy, train or import it again"


def load_model(source: str | os.PathLike[str] = "default") -> Model:
    """Load a bundled model by name ("default", "article"), or a model file by path."""
    name = os.fspath(source)
    path = Path(lstmcli_weights.__file__).with_name(f"{name}.npz") if source in BUNDLED else name
    if not os.path.lexists(path):
        raise Error(f"no such model; name a model file, or one of: {', '.join(BUNDLED)}", name)
    with about(name), open(path, "rb") as file, parsing("model file", _ADVICE):
        if file.read(2) != b"PK":
            raise Error(_NOT_OURS if file.tell() else f"the file is empty; {_ADVICE}")
        file.seek(0)
        with np.load(file, allow_pickle=False) as archive:
            # The slack is for the header and the arrays' own headers.
            check_size(sum(member.file_size for member in archive.zip.infolist()) - 10**6)
            header = _read_header(archive)
            try:
                return _build(header, archive, name)
            except Error as error:
                raise ValueError(error.reason) from error


def _read_header(archive: Any) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(archive["header"].tobytes()) if "header" in archive else {}
    if header.get("format") != FORMAT:
        raise Error(_NOT_OURS)
    if header["version"] > VERSION:
        raise Error(
            f"model format version {header['version']} is newer than this lstmcli reads "
            f"({VERSION}); upgrade lstmcli"
        )
    return header


def _build(header: dict[str, Any], archive: Any, name: str) -> Model:
    layers = []
    for index, entry in enumerate(header["layers"]):
        kind = _LAYER_TYPES[entry["type"]]
        values = {
            field.name: entry[field.name] if field.type is str else archive[f"{index}.{field.name}"]
            for field in dataclasses.fields(kind)
        }
        layers.append(kind(**values))
    temperature = header["calibration"]["temperature"]
    model = Model(
        lstms=tuple(layer for layer in layers if isinstance(layer, LSTM)),
        denses=tuple(layer for layer in layers if isinstance(layer, Dense)),
        mean=float(header["input"]["mean"]),
        std=float(header["input"]["std"]),
        labels=tuple(map(str, header["labels"])),
        temperature=None if temperature is None else float(temperature),
        min_confidence=float(header["calibration"]["min_confidence"]),
        provenance=dict(header["provenance"]),
        name=name,
    )
    if list(model.layers) != layers:
        raise Error("a Dense layer comes before an LSTM layer")
    return model


def model_header(model: Model) -> dict[str, Any]:
    """Everything about a model but its weights, as JSON values."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "layers": [
            {"type": type(layer).__name__.lower(), "inputs": layer.inputs, "units": layer.units}
            | {name: value for name, value in vars(layer).items() if isinstance(value, str)}
            for layer in model.layers
        ],
        "input": {"mean": model.mean, "std": model.std},
        "labels": model.labels,
        "calibration": {"temperature": model.temperature, "min_confidence": model.min_confidence},
        "provenance": model.provenance,
    }


def save_model(model: Model, path: Path, force: bool = True) -> None:
    arrays: dict[str, Any] = {
        f"{index}.{name}": value
        for index, layer in enumerate(model.layers)
        for name, value in vars(layer).items()
        if isinstance(value, np.ndarray)
    }
    buffer = io.BytesIO()
    header = np.frombuffer(json.dumps(model_header(model)).encode(), np.uint8)
    np.savez(buffer, header=header, **arrays)
    write_atomically({path: buffer.getvalue()}, force)
