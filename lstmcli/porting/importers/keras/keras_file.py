"""Keras's containers: the legacy .h5, the .keras zip, and weights saved alone."""

import itertools
import json
import re
import shutil
import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import h5py

from lstmcli.errors import Error
from lstmcli.network.model import MAX_WEIGHT_BYTES, check_size
from lstmcli.porting.importers.draft import ADVICE, Array, Draft
from lstmcli.porting.importers.keras import keras_config, keras_graph, keras_model, keras_obstacles
from lstmcli.porting.importers.keras.keras_config import Config
from lstmcli.porting.importers.keras.keras_graph import Graph
from lstmcli.porting.importers.keras.keras_weights import KerasWeights, class_and_number, snake_case
from lstmcli.porting.importers.limits import MAX_LAYERS, check_count, memory_limit
from lstmcli.porting.importers.number_types import BFLOAT16, decode
from lstmcli.porting.importers.obstacles import EXPORT_FROM_KERAS, Obstacles, unsupported

_MAX_JSON_BYTES = 10_000_000
_VARIABLE = re.compile(r"(?:layers|_layer_checkpoint_dependencies)/([^/]+)(/.*)?")
Datasets = dict[str, list[Any]]  # each layer's, in the order kernel, recurrent kernel, bias


def read_h5(path: Path) -> Draft | KerasWeights:
    with memory_limit():
        file = h5py.File(path, "r", locking=False)
    with file:
        with memory_limit():
            objects = _objects(file)
            version = _text(file.attrs.get("keras_version", ""))
            legacy = any(name.startswith("layer_names") for name in file.attrs)
            if has_config := "model_config" in file.attrs:
                model = json.loads(_text(file.attrs["model_config"]))
                graph = _graph(model, version)
                datasets = _by_name(objects, "model_weights/")
            else:
                datasets = _by_name(objects, "") if legacy else _by_class(objects)
            if not has_config or keras_config.is_subclass(model):
                _check_no_weights_of_its_own(objects)
        weights = _load(datasets)
    if not has_config:
        return KerasWeights(weights, version, legacy)
    groups = [layer["config"]["name"] for layer in graph.layers]
    return _build(model, graph, groups, weights, version)


def read_archive(archive: zipfile.ZipFile) -> Draft:
    version = _json(archive, "metadata.json")["keras_version"]
    model = _json(archive, "config.json")
    graph = _graph(model, version)
    size = archive.getinfo("model.weights.h5").file_size
    if size > 4 * MAX_WEIGHT_BYTES:  # an optimizer keeps up to three more copies of each weight
        check_size(size)
    with archive.open("model.weights.h5") as member, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(member, copy)  # HDF5 seeks a lot, which is slow inside a zip
        with memory_limit():
            file = h5py.File(copy, "r")
        with file:
            with memory_limit():
                objects = _objects(file)
                if keras_config.is_subclass(model):
                    _check_no_weights_of_its_own(objects)
                datasets = _by_class(objects)
            weights = _load(datasets)
    # The groups are named for the layers' classes, and not for their names. Their numbers rise
    # in the layers' order, but TensorFlow 2.13 skips some.
    by_class: defaultdict[str, list[str]] = defaultdict(list)
    for group in sorted(weights, key=class_and_number, reverse=True):
        by_class[class_and_number(group)[0]].append(group)
    groups = [(by_class[snake_case(layer["class_name"])] or [""]).pop() for layer in graph.layers]
    return _build(model, graph, groups, weights, version)


def _graph(model: Config, version: str) -> Graph:
    obstacles = Obstacles()
    graph = keras_graph.read(model, version, obstacles)
    layers = [graph.layers[place] for place in graph.path if place not in graph.skips]
    keras_obstacles.check(layers, version, obstacles)
    obstacles.raise_any()
    return graph


def _build(
    model: Config, graph: Graph, groups: list[str], weights: dict[str, list[Array]], version: str
) -> Draft:
    if spare := [group for group, arrays in weights.items() if arrays and group not in groups]:
        raise Error(
            f"the weights in {', '.join(spare[:20])} belong to none of its layers; {ADVICE}"
        )
    draft = keras_model.build(graph, [weights.get(group, []) for group in groups], version)
    if not keras_config.is_subclass(model):
        return draft
    return draft.note(
        f"the subclass {model['class_name']} runs the layers that it records, and has no call() "
        "of its own (--check would tell)"
    )


def _json(archive: zipfile.ZipFile, name: str) -> Any:
    check_count(archive.getinfo(name).file_size, _MAX_JSON_BYTES, f"bytes in {name}")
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
    for path in sorted(objects, key=lambda path: ("/backward_layer" in path, path)):
        item = objects[path]
        if match := _VARIABLE.fullmatch(path):
            datasets = layers.setdefault(match[1], [])
            if isinstance(item, h5py.Dataset) and "seed_generator" not in path:
                datasets.append(item)
        elif isinstance(item, h5py.Dataset) and item.ndim > 1 and "optimizer" not in path:
            raise unsupported(f"a subclassed model ({path})", EXPORT_FROM_KERAS)
    if not layers:
        raise Error("is HDF5, but holds no Keras layers; save the model with model.save()")
    return layers


def _check_no_weights_of_its_own(objects: dict[str, Any]) -> None:
    """Only a subclassed model's code could use weights that are in none of its layers."""
    for path, item in objects.items():
        is_own = path.startswith("vars/") or "top_level_model_weights/" in path
        if is_own and isinstance(item, h5py.Dataset):
            raise unsupported(f"a subclassed model ({path})", EXPORT_FROM_KERAS)


def _load(layers: Datasets) -> dict[str, list[Array]]:
    check_count(len(layers), MAX_LAYERS, "layers")
    datasets = [dataset for group in layers.values() for dataset in group]
    if any(dataset.is_virtual or dataset.external for dataset in datasets):
        raise unsupported("keeping weights in other files", "save it again with model.save()")
    size = sum(dataset.size * max(4, dataset.dtype.itemsize) for dataset in datasets)
    check_size(size)
    with memory_limit(3 * size):  # a compressed chunk is held packed, unpacked and in its array
        return {name: [_array(dataset) for dataset in group] for name, group in layers.items()}


def _array(dataset: Any) -> Array:
    array: Array = dataset[...]
    if array.dtype == "V2":  # two opaque bytes, which is how Keras 3 stores a bfloat16
        return decode(array.tobytes(), BFLOAT16).reshape(array.shape)
    return array
