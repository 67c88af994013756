"""The first and last lines of a trace: what went through which model, and the verdict on it."""

from collections.abc import Iterable

from rich.text import Text

from lstmcli.network.activations import Floats
from lstmcli.network.layers import LastStep, Layer
from lstmcli.network.layers.base import Weighted
from lstmcli.network.model import OTHER, Model
from lstmcli.notation import same_number, tidied
from lstmcli.recognise.ctc import likeliest_texts
from lstmcli.render.blocks import prose
from lstmcli.render.listing import STATUS_STYLES
from lstmcli.results.digits import Result
from lstmcli.results.numbers import Number
from lstmcli.text import printable
from lstmcli.tracing.trace import Trace

_NOTICEABLE = 5e-4  # in a chance that is printed to three places


def _names(layers: Iterable[Layer]) -> list[str]:
    names = []
    for layer in layers:
        inside = (
            str(layer.units) if isinstance(layer, Weighted) else ", ".join(_names(layer.children))
        )
        names.append(type(layer).__name__ + f"({inside})" * bool(inside))
    return names


def title(trace: Trace, name: str, with_layer: bool = True) -> str:
    which = f": {trace.layer_name}" * (with_layer and len(trace.model.recurrent_layers) > 1)
    return printable(f"{name} through {trace.model.name}{which}")


def heading(trace: Trace, name: str, width: int, with_layer: bool = True) -> list[Text]:
    rows, columns = trace.item.shape[:2]
    layers = (layer for layer in trace.model.layers if not isinstance(layer, LastStep))
    lines = prose(title(trace, name, with_layer), width, "bold")
    lines += prose(" -> ".join([f"{rows:,} x {columns:,} input", *_names(layers)]), width)
    return lines + prose(f"What if: {trace.change}" if trace.change else "", width, "bold")


def verdict(result: Result | Number | None, model: Model, scores: Floats, width: int) -> list[Text]:
    """What `predict` or `read` says, and how that differs from `scores`, the model's own."""
    if result is None:
        return []
    answer: int | str | None
    if isinstance(result, Result):
        command, answer, note = "predict", result.digit, _second_opinion(result, scores)
    else:
        command, answer, note = "read", result.text, _other_framings(result, model, scores)
    reading = "" if answer is None else f", {answer} at {result.confidence:.3f}"
    reason = f" ({result.reason})" if result.reason else ""
    said = printable(f"{command} says: {result.status}{reading}{reason}")
    return prose(said, width, STATUS_STYLES[result.status]) + prose(printable(note), width)


def _second_opinion(result: Result, scores: Floats) -> str:
    if result.first_guess is None:
        return ""
    effect = "scores" if result.first_guess == result.digit else "answer"
    return (
        f"This model alone says {result.first_guess} at {scores[:OTHER].max():.3f}. predict also "
        f"asked the number reader, whose second opinion changed the {effect}."
    )


def _other_framings(result: Number, model: Model, scores: Floats) -> str:
    if result.text is None or result.confidence is None:
        return ""
    texts, wanted = likeliest_texts(scores, model.labels), same_number(result.text)
    own = sum(p for text, p in texts.items() if same_number(tidied(text)) == wanted)
    if abs(own - result.confidence) > _NOTICEABLE:
        also = "asks a quick reader first, and " * bool(model.quick)
        return (
            f"read {also}averages several framings of a close call. The trace shows this network "
            f"on the usual framing, which alone gives {result.text} a chance of {own:.3f}."
        )
    if abs(own - texts.get(result.text, 0)) > _NOTICEABLE:
        return "read counts a dot and a comma as equals, and ignores a closing dot or dash."
    return ""
