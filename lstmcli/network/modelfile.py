"""The model file: an uncompressed .npz of float32 arrays and a JSON header (docs/models.md)."""

import dataclasses
import functools
import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

import lstmcli_weights
from lstmcli.errors import Error, errors_for_path, parsing, samples_advice
from lstmcli.files import write_atomically
from lstmcli.network.layers import KINDS, LSTM, Dense, Layer, load_kind
from lstmcli.network.layers.base import Weighted
from lstmcli.network.model import Input, Model, check_size, stack

FORMAT = "lstmcli-model"
VERSION = 3
BUNDLED = ("default", "article", "tiny", "ink", "numbers", "layout")
_QUICK = "quick."  # before the names of a quick reader's arrays
_NOT_OURS = "not an lstmcli model; convert other formats with `lstmcli import`"
_ADVICE = "copy, train or import it again"

Json = dict[str, Any]


def load_model(source: str | os.PathLike[str] = "default") -> Model:
    """Load a bundled model by name, such as "default" or "article", or a model file by path."""
    if not isinstance(source, str | os.PathLike):
        raise Error(f"a model is loaded by its name or path, not from {type(source).__name__}")
    name = os.fspath(source)
    path = Path(lstmcli_weights.__file__).with_name(f"{name}.npz") if source in BUNDLED else name
    if not os.path.lexists(path):
        choices = ", ".join(BUNDLED) + samples_advice(name)
        raise Error(f"no such model; name a model file, or one of: {choices}", name)
    with errors_for_path(name), open(path, "rb") as file, parsing("model file", _ADVICE):
        if file.read(2) != b"PK":
            raise Error(_NOT_OURS if file.tell() else f"the file is empty; {_ADVICE}")
        file.seek(0)
        with np.load(file, allow_pickle=False) as archive:
            # The slack is for the header and the arrays' own headers.
            check_size(sum(member.file_size for member in archive.zip.infolist()) - 10**6)
            header = _read_header(archive)
            try:
                return _read_model(header, archive, name)
            except Error as error:
                raise ValueError(error.reason) from error


@functools.cache
def bundled_model(name: str) -> Model:
    return load_model(name)


def _read_header(archive: Any) -> Json:
    header: Json = json.loads(archive["header"].tobytes()) if "header" in archive else {}
    if header.get("format") != FORMAT:
        raise Error(_NOT_OURS)
    if header["version"] > VERSION:
        raise Error(
            f"model format version {header['version']} is newer than this lstmcli reads "
            f"({VERSION}); upgrade lstmcli"
        )
    return header


def _read_model(header: Json, archive: Any, name: str, prefix: str = "") -> Model:
    layers = [_read_layer(x, archive, f"{prefix}{n}") for n, x in enumerate(header["layers"])]
    temperature = header["calibration"]["temperature"]
    rest: Json = {
        "mean": float(header["input"]["mean"]),
        "std": float(header["input"]["std"]),
        "white": float(header["input"].get("white", 1)),
        "labels": tuple(map(str, header["labels"])),
        "temperature": None if temperature is None else float(temperature),
        "min_confidence": float(header["calibration"]["min_confidence"]),
        "takes_second_opinion": header["calibration"].get("second_opinion") is True,
        "provenance": dict(header["provenance"]),
        "name": name,
    }
    if header["version"] < 2:
        lstms = [layer for layer in layers if isinstance(layer, LSTM)]
        denses = [layer for layer in layers if isinstance(layer, Dense)]
        if [*lstms, *denses] != layers:
            raise Error("version 1 holds LSTM layers, and then Dense layers")
        return stack(lstms, denses, **rest)
    if read_out := header["read_out"]:
        layers.insert(read_out["position"], _read_layer(read_out, archive, "read_out"))
    if "quick" in header:
        rest["quick"] = _read_model(header["quick"], archive, name, prefix + _QUICK)
    takes = Input(header["input"]["kind"], tuple(header["input"]["shape"]))
    return Model(tuple(layers), takes, header["output"]["kind"], **rest)


def _read_layer(entry: Json, archive: Any, place: str) -> Layer:
    if entry["type"] not in KINDS:
        raise Error(f"the layer type {entry['type']!r} is unknown, or needs a newer lstmcli")
    kind = load_kind(entry["type"])
    values: Json = {}
    for name in (field.name for field in dataclasses.fields(kind)):
        inner = f"{place}.{name}"
        if name in kind.WEIGHTS:
            values[name] = archive[inner]
        elif name not in kind.CHILDREN:
            values[name] = entry[name]
        elif isinstance(held := entry[name], list):
            values[name] = tuple(
                _read_layer(x, archive, f"{inner}.{n}") for n, x in enumerate(held)
            )
        else:
            values[name] = _read_layer(held, archive, inner)
    return kind(**values)


def _write_layer(layer: Layer, arrays: Json, place: str) -> Json:
    entry: Json = {"type": layer.TYPE}
    if isinstance(layer, Weighted):
        entry |= {"inputs": layer.inputs, "units": layer.units}
    entry |= layer.settings
    arrays |= {f"{place}.{name}": array for name, array in layer.weights.items()}
    for name in layer.CHILDREN:
        held, inner = getattr(layer, name), f"{place}.{name}"
        if isinstance(held, tuple):
            entry[name] = [_write_layer(x, arrays, f"{inner}.{n}") for n, x in enumerate(held)]
        else:
            entry[name] = _write_layer(held, arrays, inner)
    return entry


def _write_model(model: Model, arrays: Json, prefix: str = "") -> Json:
    """Gives the header, and adds the weights to `arrays`."""
    layers, read_out = list(model.layers), None
    # The first read-out is kept apart, so that a stack's layers have the numbers of version 1.
    if places := [n for n, layer in enumerate(layers) if layer.IS_READ_OUT]:
        read_out = _write_layer(layers.pop(places[0]), arrays, "read_out") | {"position": places[0]}
    white = {} if model.white == 1 else {"white": model.white}
    return {
        "format": FORMAT,
        "version": 3 if white or model.quick else 2,  # the oldest that can hold it
        "layers": [_write_layer(x, arrays, f"{prefix}{n}") for n, x in enumerate(layers)],
        "read_out": read_out,
        "input": model.takes._asdict() | {"mean": model.mean, "std": model.std} | white,
        "output": {"kind": model.gives},
        "labels": model.labels,
        "calibration": {"temperature": model.temperature, "min_confidence": model.min_confidence}
        | ({"second_opinion": True} if model.takes_second_opinion else {}),
        "provenance": model.provenance,
    } | ({"quick": _write_model(model.quick, arrays, prefix + _QUICK)} if model.quick else {})


def model_header(model: Model) -> Json:
    """Everything about a model but its weights, as JSON values."""
    return _write_model(model, {})


def save_model(model: Model, path: Path, force: bool = True) -> None:
    arrays: Json = {}
    header = np.frombuffer(json.dumps(_write_model(model, arrays)).encode(), np.uint8)
    buffer = io.BytesIO()
    np.savez(buffer, header=header, **arrays)
    write_atomically({path: buffer.getvalue()}, force)
