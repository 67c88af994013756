"""The order in which a Keras model's layers run. A functional model's are followed from its
output back to its input, past any skip connections and states."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from lstmcli.porting.importers.keras.keras_config import (
    RECURRENT,
    SLICES,
    Config,
    is_custom,
    layers_of,
    title,
)
from lstmcli.porting.importers.obstacles import Obstacles, Unsupported, unsupported

_KEEPS_STATES = {*RECURRENT, "Bidirectional"}
_MOVES = {*SLICES, "Identity", "Reshape", "Concatenate", "Stack", "ExpandDims", "Squeeze"}


class Link(NamedTuple):
    """One output of a layer. With return_state, an LSTM gives its output, its h and its c."""

    layer: int
    output: int


class Skip(NamedTuple):
    """What an Add layer adds to the layer before it."""

    origin: int  # an earlier layer
    slices: list[Config]  # that its values go through on the way, in their order


class Graph(NamedTuple):
    layers: list[Config]  # all of them, in the file's order
    path: list[int]  # those that run, each feeding the next
    skips: dict[int, Skip]
    takes_states: bool = False  # as further inputs
    gives_states: bool = False  # as further outputs


def read(model: Config, version: str, obstacles: Obstacles) -> Graph:
    layers = layers_of(model, version)
    if "output_layers" in model["config"]:
        with obstacles.collect():
            return _Walk(layers).graph(model["config"]["output_layers"])
    return Graph(layers, list(range(len(layers))), {})


def _is_addition(layer: Config) -> bool:
    adds = layer["config"].get("function") in ("__operators__.add", "math.add")
    return (layer["class_name"] == "Add" or adds) and not is_custom(layer)


class _Walk:
    def __init__(self, layers: list[Config]) -> None:
        self._layers = layers
        self._places = {layer["config"]["name"]: n for n, layer in enumerate(layers)}
        self._seen: set[int] = set()

    def graph(self, output_layers: Any) -> Graph:
        outputs = self._links(output_layers)
        states = [link for link in outputs if self._leads_to_states(link)]
        main, *others = [link for link in outputs if link not in states] or outputs[:1]
        if others:
            raise self._branching(others[0].layer)
        path, skips, takes_states = self._follow(main)
        if takes_states and not states:
            raise unsupported(
                "an initial state that is an input, in a model that gives no state back,",
                "save the model with the sequence as its only input",
            )
        if spare := set(range(len(self._layers))) - self._seen - set(path):
            raise self._branching(min(spare))
        return Graph(self._layers, path, skips, takes_states, len(outputs) > 1)

    def _follow(self, link: Link) -> tuple[list[int], dict[int, Skip], bool]:
        links, origins, skips, takes_states = [link], [], {}, False
        while sources := self._sources(link.layer):
            layer, (source, *rest) = self._layers[link.layer], sources
            if _is_addition(layer) and len(sources) == 2:
                side, source = sorted(sources, key=lambda each: self._unsliced(each)[0])
                origin, slices = self._unsliced(side)
                origins.append(origin)
                skips[link.layer] = Skip(origin.layer, [self._layers[n] for n in slices])
                self._seen.update(slices)
            elif rest and layer["class_name"] in _KEEPS_STATES:
                if not all(map(self._leads_to_inputs, rest)):
                    raise unsupported(f"{title(layer)}, whose initial state is computed,")
                takes_states = True
            elif rest:
                raise self._branching(link.layer)
            links.append(link := source)
        if link.layer in self._seen and self._layers[link.layer]["class_name"] == "InputLayer":
            raise self._branching(link.layer)  # the sequence is an initial state too
        if stray := [origin for origin in origins if origin not in links]:
            raise self._branching(stray[0].layer)
        for each in links:
            self._read_output(each)
        return [each.layer for each in reversed(links)], skips, takes_states

    def _read_output(self, link: Link) -> None:
        layer = self._layers[link.layer]
        if link.output and layer["class_name"] == "Bidirectional":
            raise unsupported(f"reading one direction's state of {title(layer)}")
        if link.output > 1:
            raise unsupported(f"reading the cell state of {title(layer)}")
        if link.output == 1:
            layer["config"]["return_sequences"] = False

    def _unsliced(self, link: Link) -> tuple[Link, list[int]]:
        slices: list[int] = []
        while self._layers[link.layer]["class_name"] in SLICES:
            slices.insert(0, link.layer)
            link, *rest = self._sources(link.layer)
            if rest:
                raise self._branching(slices[0])
        return link, slices

    def _leads_to_states(self, link: Link) -> bool:
        ends, moves = self._behind(link)
        are_states = all(
            end.output and self._layers[end.layer]["class_name"] in _KEEPS_STATES for end in ends
        )
        self._seen.update(moves if are_states else ())
        return are_states

    def _leads_to_inputs(self, link: Link) -> bool:
        ends, moves = self._behind(link)
        self._seen.update(moves, (end.layer for end in ends))
        return all(self._layers[end.layer]["class_name"] == "InputLayer" for end in ends)

    def _behind(self, link: Link) -> tuple[list[Link], set[int]]:
        """Where a value comes from, and the layers that only move it on its way."""
        ends, moves, waiting = [], set(), [link]
        while waiting:
            link = waiting.pop()
            if self._layers[link.layer]["class_name"] not in _MOVES:
                ends.append(link)
            elif link.layer not in moves:
                moves.add(link.layer)
                waiting += self._sources(link.layer)
        return ends, moves

    def _sources(self, place: int) -> list[Link]:
        """Keras lists a layer after those that feed it, so a walk along these ends."""
        calls = self._layers[place]["inbound_nodes"]
        sources = self._links(calls)
        if len(calls) > 1 or any(source.layer >= place for source in sources):
            raise self._branching(place)
        return sources

    def _links(self, node: Any) -> list[Link]:
        return [Link(self._places[name], output) for name, output in _named_links(node)]

    def _branching(self, place: int) -> Unsupported:
        return unsupported(f"a model that branches or loops at {title(self._layers[place])}")


def _named_links(node: Any) -> Iterator[tuple[str, int]]:
    """Each [layer, call, output] in a functional model's links, as (layer, output)."""
    match node:
        case [str(name), int(), int(output), *keywords]:
            yield name, output
            yield from _named_links(keywords)
        case {"training": True}:
            raise unsupported("a layer called with training=True", "save the model without it")
        case list() | dict():
            for inner in node.values() if isinstance(node, dict) else node:
                yield from _named_links(inner)
