"""A model's layers in a few words each, for what `import` prints and for the C's header."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from lstmcli.network.layers import LastStep, Layer, Recurrent
from lstmcli.network.layers.base import Weighted, walk
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.scale import Scale

_ROLES = {"lstm": ("gates", "g", "c"), "gru": ("gates", "n")}


def titles(layers: Iterable[Layer]) -> dict[Layer, str]:
    """Layers with weights are numbered by kind, and recurrent ones as `--layer` does."""
    counts: Counter[str] = Counter()
    found = {}
    for layer in walk(layers):
        found[layer] = type(layer).__name__
        if isinstance(layer, Weighted):
            group = "recurrent" if isinstance(layer, Recurrent) else layer.TYPE
            found[layer] += f" {counts[group]}"
            counts[group] += 1
    return found


def nested(layers: Sequence[Layer]) -> Iterator[tuple[Layer, str]]:
    """Each layer with its title, which is indented if another layer holds it."""
    named, depths = titles(layers), dict.fromkeys(layers, 0)
    for layer in walk(layers):
        depths |= dict.fromkeys(layer.children, depths[layer] + 1)
        yield layer, "  " * depths[layer] + named[layer]


def summarise(layers: Sequence[Layer]) -> Iterator[tuple[str, str]]:
    """A title and its details for each layer."""
    for layer, title in nested(layers):
        if not isinstance(layer, LastStep):  # which is the usual read-out
            yield title, ", ".join(_details(layer)).replace("_units", " units")


def _details(layer: Layer) -> Iterator[str]:
    settings = layer.settings
    if isinstance(layer, InputSkip):
        added = "its input" if layer.feature is None else f"input {layer.feature}"
        yield f"adds {added} to what these give"
        return
    if isinstance(layer, Weighted):
        yield f"{layer.units} unit{'s' * (layer.units > 1)}"
    if isinstance(layer, Scale):
        yield "(x - mean) * scale + offset"
    if isinstance(layer, Recurrent):
        yield from map(" ".join, zip(_ROLES[layer.TYPE], layer.activations, strict=True))
    yield from (f"{name} {x}" for name, x in settings.items() if "activation" not in name)
    if "activation" in settings:
        yield settings["activation"]
