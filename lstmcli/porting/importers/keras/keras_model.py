"""From a Keras model's graph to a draft: its layers in turn, its skips and its states."""

from dataclasses import replace

from lstmcli.porting.importers.draft import Array, Draft
from lstmcli.porting.importers.keras import keras_config
from lstmcli.porting.importers.keras.keras_chain import Chain, require
from lstmcli.porting.importers.keras.keras_config import RECURRENT, WHOLE, Config, title
from lstmcli.porting.importers.keras.keras_graph import Graph
from lstmcli.porting.importers.keras.keras_layers import LAYERS
from lstmcli.porting.importers.obstacles import Obstacles, unsupported


def build(graph: Graph, weights: list[list[Array]], version: str) -> Draft:
    """For a graph with no obstacle in its config. `weights` has each layer's arrays."""
    obstacles = Obstacles()
    for layer, arrays in zip(graph.layers, weights, strict=True):
        if any(array.dtype.kind in "iu" and array.ndim > 1 for array in arrays):
            obstacles.add(f"{title(layer)}, being quantised,", "import the float model")
    obstacles.raise_any()
    shape = keras_config.input_shape(graph.layers[graph.path[0]])
    chain = Chain(Draft(f"Keras {version}"), version, shape, shape, len(shape) + 1 if shape else 3)
    so_far: dict[int, Chain] = {}
    for place in graph.path:
        layer = graph.layers[place]
        if skip := graph.skips.get(place):
            _skip(chain, layer, so_far[skip.origin], skip.slices)
        else:
            LAYERS[layer["class_name"]](chain, layer, weights[place])
        so_far[place] = replace(chain)
    require(chain.sub_windows is None, layer)
    draft = _with_states(chain.draft, graph)
    if chain.left_out:
        return draft.note(f"left out, as they change no value: {', '.join(chain.left_out)}")
    return draft


def _with_states(draft: Draft, graph: Graph) -> Draft:
    cells = (
        layer["config"]["layer"] if layer["class_name"] == "Bidirectional" else layer
        for layer in graph.layers
        if layer["class_name"] in (*RECURRENT, "Bidirectional")
    )
    carry = {bool(cell["config"].get("stateful")) for cell in cells}
    if True in carry and (False in carry or not draft.can_stream):
        raise unsupported(
            "a stateful layer beside one that starts afresh at each call",
            "copy the weights to a model that is not stateful, and save that",
        )
    if True in carry or graph.takes_states:
        return draft.as_stream()
    return draft.note("its outputs that are states are left out") if graph.gives_states else draft


def _skip(chain: Chain, layer: Config, origin: Chain, slices: list[Config]) -> None:
    start = origin.begin(layer)
    is_plain = origin.sub_windows is None and origin.axes == 2 + start.has_steps
    require(is_plain and chain.axes == 2 + chain.draft.has_steps, layer)
    features, has_steps = range(start.width), start.has_steps
    for each in slices:
        match keras_config.subscripts(each, 2 + has_steps):
            case [samples, *steps, slice() as taken] if samples == WHOLE:
                require(steps in (([WHOLE], [-1]) if has_steps else ([],)), each)
                features, has_steps = features[taken], steps == [WHOLE]
            case _:
                require(False, each)
    is_whole = len(features) == start.width == chain.draft.width
    require(has_steps == chain.draft.has_steps and (is_whole or len(features) == 1), layer)
    chain.draft = chain.draft.skip(start, None if is_whole else features[0])
