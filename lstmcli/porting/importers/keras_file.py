"""Keras's containers: the legacy .h5, the .keras zip, and weights saved alone."""

import itertools
import json
import re
import shutil
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import h5py

from lstmcli.errors import Error
from lstmcli.network.model import MAX_WEIGHT_BYTES, check_size
from lstmcli.porting.importers import keras_layers
from lstmcli.porting.importers.draft import Array, Draft, unsupported
from lstmcli.porting.importers.keras_layers import snake_case

_MAX_JSON_BYTES = 10_000_000
_VARIABLE = re.compile(r"(?:layers|_layer_checkpoint_dependencies)/([^/]+)(/.*)?")
Datasets = dict[str, list[Any]]  # each layer's, in the order kernel, recurrent kernel, bias


def read_h5(path: Path) -> Draft:
    with h5py.File(path, "r", locking=False) as file:
        objects = _objects(file)
        version = _text(file.attrs.get("keras_version", ""))
        if "model_config" in file.attrs:
            config = json.loads(_text(file.attrs["model_config"]))
            layers = keras_layers.listed(config, version)
            weights = _load(_by_name(objects, "model_weights/"))
            arrays = [weights.get(layer["config"]["name"], []) for layer in layers]
            return keras_layers.build(layers, arrays, version)
        legacy = any(name.startswith("layer_names") for name in file.attrs)
        weights = _load(_by_name(objects, "") if legacy else _by_class(objects))
        return keras_layers.guess(weights, version, in_order=legacy)


def read_archive(archive: zipfile.ZipFile) -> Draft:
    config, metadata = (_json(archive, name) for name in ("config.json", "metadata.json"))
    layers = keras_layers.listed(config, metadata["keras_version"])
    size = archive.getinfo("model.weights.h5").file_size
    if size > 4 * MAX_WEIGHT_BYTES:  # an optimizer keeps up to three more copies of each weight
        check_size(size)
    with archive.open("model.weights.h5") as member, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(member, copy)  # HDF5 seeks a lot, which is slow inside a zip
        with h5py.File(copy, "r") as file:
            weights = _load(_by_class(_objects(file)))
    # The groups are named for the layers' classes, counted in order, and not for their names.
    counts: Counter[str] = Counter()
    arrays = []
    for layer in layers:
        kind = snake_case(layer["class_name"])
        arrays.append(weights.get(f"{kind}_{counts[kind]}" if counts[kind] else kind, []))
        counts[kind] += 1
    return keras_layers.build(layers, arrays, metadata["keras_version"])


def _json(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        return json.loads(member.read(_MAX_JSON_BYTES))


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _objects(file: Any) -> dict[str, Any]:
    """Every group and dataset by its path. Visiting follows no link to another file."""
    objects = {"": file}
    # Keras on Windows has written backslashes.
    file.visititems(lambda path, item: objects.update({path.replace("\\", "/"): item}))
    return objects


def _names(group: Any, attribute: str) -> list[str]:
    """A list of names, which is stored in numbered parts if it is long."""
    numbered = (f"{attribute}{number}" for number in itertools.count())
    parts = list(itertools.takewhile(group.attrs.__contains__, numbered)) or [attribute]
    return [_text(name) for part in parts for name in group.attrs[part]]


def _by_name(objects: dict[str, Any], root: str) -> Datasets:
    return {
        layer: [
            objects[f"{root}{layer}/{name}"]
            for name in _names(objects[root + layer], "weight_names")
        ]
        for layer in _names(objects[root.rstrip("/")], "layer_names")
    }


def _by_class(objects: dict[str, Any]) -> Datasets:
    layers: Datasets = {}
    for path, item in sorted(objects.items()):
        if match := _VARIABLE.fullmatch(path):
            datasets = layers.setdefault(match[1], [])
            if isinstance(item, h5py.Dataset) and "seed_generator" not in path:
                datasets.append(item)
        elif isinstance(item, h5py.Dataset) and item.ndim > 1 and "optimizer" not in path:
            raise unsupported(f"a subclassed model ({path})", "export it to ONNX")
    if not layers:
        raise Error("is HDF5, but holds no Keras layers; save the model with model.save()")
    return layers


def _load(layers: Datasets) -> dict[str, list[Array]]:
    datasets = [dataset for group in layers.values() for dataset in group]
    if any(dataset.is_virtual or dataset.external for dataset in datasets):
        raise unsupported("keeping weights in other files", "save it again with model.save()")
    check_size(sum(dataset.size * max(4, dataset.dtype.itemsize) for dataset in datasets))
    return {name: [dataset[...] for dataset in group] for name, group in layers.items()}
