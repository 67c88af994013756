"""The end of `trace`: from the last recurrent layer's h, through the layers after it, to the
scores."""

import numpy as np
from rich.text import Text

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers import Dense, LastStep, Layer
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.render import glyphs
from lstmcli.render.blocks import Block, beside, column, number, numbers, prose, width_of
from lstmcli.tracing.trace import Stage, Trace, output_names

_MOST_OUTPUTS = 16
_FEW_VALUES = 8
_DECIMALS = 4


def _summary(values: Floats) -> str:
    if values.ndim == 2:
        return f"{len(values):,} steps of {values.shape[1]:,} values"
    if len(values) > _FEW_VALUES:
        low, high = (number(float(end), _DECIMALS) for end in (values.min(), values.max()))
        return f"{len(values):,} values from {low} to {high}"
    return f"[{', '.join(number(value, _DECIMALS) for value in values.tolist())}]"


def _last_row(values: Floats) -> Floats:
    return values[-1] if values.ndim == 2 else values


def _is_per_step(layer: Layer) -> bool:
    """As a stage, a skip is only its sum."""
    return layer.IS_PER_STEP or isinstance(layer, InputSkip)


def _function(layer: Layer) -> str:
    if isinstance(layer, InputSkip):
        return "+ input" if layer.feature is None else f"+ input[{layer.feature}]"
    return layer.settings["activation"] if layer.TYPE == "activation" else layer.TYPE


def _score_columns(scores: Floats, with_numbers: bool, room: int) -> Block:
    block = numbers("score", scores, _DECIMALS, 2) if with_numbers else [Text()] * (1 + len(scores))
    length = max(0, min(30, room - width_of(block) - 1))
    return beside(block, column("", (glyphs.bar(s, length) for s in scores.tolist())))


def _opening(trace: Trace) -> tuple[str, Floats, list[Stage]]:
    """The title, the h that the working starts from, and the layers that it goes through."""
    h, stages, source = trace.last_h, trace.tail, "h"
    if stages and isinstance(stages[0].layer, LastStep):
        is_two_way = len(set(trace.model.reads_backward)) > 1
        h, stages, source = h[-1], stages[1:], "the last step's h" if is_two_way else "the final h"
    elif all(_is_per_step(stage.layer) for stage in stages):
        h, stages = h[-1], [Stage(layer, x[-1], y[-1]) for layer, x, y, _ in stages]
    if not stages:
        title = f"The output is {source}"
    else:
        has_dense = any(isinstance(stage.layer, Dense) for stage in stages)
        title = f"{'Dense step' if has_dense else 'Read-out'}: from {source} to the outputs"
    return title + ", at the last step" * trace.answers_every_step, h, stages


def _working(h: Floats, stages: list[Stage], width: int) -> tuple[list[Text], dict[str, Floats]]:
    """A line for each layer before the last Dense, and the table's columns for the others."""
    lines, source = prose(f"h = {_summary(h)}", width), "h"
    columns = {source: h}
    for index, (layer, x, y, _) in enumerate(stages):
        later = [stage.layer for stage in stages[index + 1 :]]
        is_last = all(_is_per_step(each) and not isinstance(each, Dense) for each in later)
        if isinstance(layer, Dense) and is_last:
            products = _last_row(x) @ layer.kernel
            sums = products + layer.bias
            columns = {f"{source} @ kernel": products, "+ bias": layer.bias, "= sum": sums}
            if layer.activation != "linear" or not later:
                columns[layer.activation] = ACTIVATIONS[layer.activation](sums)
            return lines, columns | {_function(s.layer): s.y for s in stages[index + 1 :]}
        formula = f"{_function(layer)}({source})"
        if isinstance(layer, InputSkip):
            formula = f"{source} {_function(layer)}"
        if isinstance(layer, Dense):
            formula = f"{layer.activation}({source} @ kernel + bias)"
        source = f"d{index}"
        lines += prose(f"{source} = {formula} = {_summary(y)}", width)
        columns = {source: y}
    return lines, columns


def largest_outputs(rows: Block, sizes: Floats) -> list[Text]:
    """The heading of `rows`, and the lines of the outputs whose `sizes` are largest."""
    largest = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_OUTPUTS])
    lines = [rows[0], *(rows[1 + n] for n in largest)]
    if len(sizes) > _MOST_OUTPUTS:
        lines.append(Text(f"These are the {_MOST_OUTPUTS} largest of {len(sizes)} outputs."))
    return lines


def output_column(trace: Trace) -> Block:
    return column("digit" if trace.model.reads_digits else "output", output_names(trace.model), 0)


def dense_table(trace: Trace, width: int) -> list[Text]:
    model, scores = trace.model, trace.last_scores
    title, h, stages = _opening(trace)
    lines, columns = _working(h, stages, width)
    outputs = _last_row(stages[-1].y if stages else h)
    rows = beside(
        output_column(trace),
        *(numbers(head, _last_row(values), _DECIMALS, 2) for head, values in columns.items()),
    )
    scores_differ = model.reads_digits and not np.allclose(scores, outputs, rtol=0, atol=1e-6)
    if model.reads_digits:
        rows = beside(rows, _score_columns(scores, scores_differ, width - width_of(rows)))
        rows[1 + int(scores.argmax())].stylize("bold green")
    lines += largest_outputs(rows, outputs)
    if model.reads_digits and model.temperature is not None:
        undone = "= sum" in columns and model.output_activation in ("softmax", "sigmoid", "linear")
        formula = f"softmax({'sum' if undone else 'output'} / {model.temperature:.5g})"
        lines.append(Text(f"score = {formula}, the model's calibration"))
    elif scores_differ:
        lines.append(Text("score = the softmax of the outputs"))
    return [Text(title, "bold"), *lines]
