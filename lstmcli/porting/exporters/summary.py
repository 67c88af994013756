"""A model's layers in a few words each, for what `import` prints and for the C's header."""

from collections import Counter
from collections.abc import Iterable, Iterator

from lstmcli.network.layers import LastStep, Layer, Recurrent
from lstmcli.network.layers.base import Weighted, walk
from lstmcli.network.layers.scale import Scale

_ROLES = {"lstm": ("gates", "g", "c"), "gru": ("gates", "n")}


def summarise(layers: Iterable[Layer]) -> Iterator[tuple[str, str]]:
    """A title and its details for each layer. Recurrent layers are numbered as `--layer` does."""
    counts: Counter[str] = Counter()
    for layer in walk(layers):
        title, settings = type(layer).__name__, layer.settings
        words = []
        if isinstance(layer, Weighted):
            group = "recurrent" if isinstance(layer, Recurrent) else layer.TYPE
            title, words = (
                f"{title} {counts[group]}",
                [f"{layer.units} unit{'s' * (layer.units > 1)}"],
            )
            counts[group] += 1
        if isinstance(layer, Scale):
            words = ["(x - mean) * scale + offset"]
        if isinstance(layer, Recurrent):
            words += map(" ".join, zip(_ROLES[layer.TYPE], layer.activations, strict=True))
        words += [f"{name} {x}" for name, x in settings.items() if "activation" not in name]
        words += [settings["activation"]] if "activation" in settings else []
        if not isinstance(layer, LastStep):  # which is the usual read-out
            yield title, ", ".join(words).replace("_units", " units")
