"""The end of `trace`: from the final h, through the Dense layers, to the scores."""

import numpy as np
from rich.text import Text

from lstmcli.network.activations import Floats
from lstmcli.render import glyphs
from lstmcli.render.blocks import Block, beside, column, number, numbers, prose, width_of
from lstmcli.tracing.recording import Trace, dense_steps

_FEW_VALUES = 8
_MOST_OUTPUTS = 16
_DECIMALS = 4


def _vector(values: Floats) -> str:
    if len(values) > _FEW_VALUES:
        low, high = (number(float(end), _DECIMALS) for end in (values.min(), values.max()))
        return f"{len(values)} values from {low} to {high}"
    return f"[{', '.join(number(value, _DECIMALS) for value in values.tolist())}]"


def _score_columns(scores: Floats, with_numbers: bool, room: int) -> Block:
    block = numbers("score", scores, _DECIMALS, 2) if with_numbers else [Text()] * (1 + len(scores))
    length = max(0, min(30, room - width_of(block) - 1))
    return beside(block, column("", (glyphs.bar(s, length) for s in scores.tolist())))


def dense_table(trace: Trace, width: int) -> list[Text]:
    model, outputs, source = trace.model, trace.final_h, "h"
    steps = dense_steps(model, outputs)
    title = "Dense step: from the final h to the outputs" if steps else "The final h is the output"
    lines = [Text(title, "bold"), *prose(f"h = {_vector(outputs)}", width)]
    for index, (layer, step) in enumerate(zip(model.denses, steps[:-1], strict=False)):
        formula = f"d{index} = {layer.activation}({source} @ kernel + bias)"
        lines += prose(f"{formula} = {_vector(step.outputs)}", width)
        source = f"d{index}"
    if steps:
        products, sums, outputs = steps[-1]
        parts = {f"{source} @ kernel": products, "+ bias": model.denses[-1].bias, "= sum": sums}
        parts[model.output_activation] = outputs
    else:
        parts = {"h": outputs}
    rows = beside(
        column("digit" if model.reads_digits else "output", trace.output_names, gap=0),
        *(numbers(head, values, _DECIMALS, 2) for head, values in parts.items()),
    )
    scores = trace.guesses[-1]
    scores_differ = model.reads_digits and not np.allclose(scores, outputs, rtol=0, atol=1e-6)
    if model.reads_digits:
        rows = beside(rows, _score_columns(scores, scores_differ, width - width_of(rows)))
        rows[1 + int(scores.argmax())].stylize("bold green")
    largest = np.sort(np.argsort(-outputs, kind="stable")[:_MOST_OUTPUTS])
    lines += [rows[0], *(rows[1 + n] for n in largest)]
    if len(outputs) > _MOST_OUTPUTS:
        lines.append(Text(f"These are the {_MOST_OUTPUTS} largest of {len(outputs)} outputs."))
    if model.reads_digits and model.temperature is not None:
        undone = model.denses and model.output_activation in ("softmax", "sigmoid", "linear")
        formula = f"softmax({'sum' if undone else 'output'} / {model.temperature:.5g})"
        lines.append(Text(f"score = {formula}, the model's calibration"))
    elif scores_differ:
        lines.append(Text("score = the softmax of the outputs"))
    return lines
