"""The pages of `trace`."""

from rich.text import Text

from lstmcli.reading.result import Result
from lstmcli.render.blocks import page, prose
from lstmcli.render.listing import STATUS_STYLES
from lstmcli.render.trace_arithmetic import arithmetic
from lstmcli.render.trace_dense import dense_table
from lstmcli.render.trace_table import table
from lstmcli.text import printable
from lstmcli.tracing.recording import Trace


def _heading(trace: Trace, name: str, width: int) -> list[Text]:
    model = trace.model
    layers = *model.recurrent_layers, *model.denses
    flow = [
        f"{trace.steps[-1]:,} x {model.inputs} input",
        *(f"{type(layer).__name__}({layer.units})" for layer in layers),
    ]
    which = f": layer {trace.layer}" if len(model.recurrent_layers) > 1 else ""
    title = prose(printable(f"{name} through {model.name}{which}"), width, "bold")
    return title + prose(" -> ".join(flow), width)


def _verdict(result: Result | None, width: int) -> list[Text]:
    if result is None:
        return []
    reading = "" if result.digit is None else f", {result.digit} at {result.confidence:.3f}"
    reason = f" ({result.reason})" if result.reason else ""
    verdict = f"predict says: {result.status}{reading}{reason}"
    return prose(verdict, width, STATUS_STYLES[result.status])


def every_step(
    trace: Trace, name: str, unit: int | None, result: Result | None, width: int
) -> Text:
    return page(
        _heading(trace, name, width),
        *table(trace, unit, width),
        dense_table(trace, width) + _verdict(result, width),
    )


def one_step(trace: Trace, name: str, unit: int | None, step: int, width: int) -> Text:
    chosen = trace.ranked_units()[0] if unit is None else unit
    title = [Text(f"Unit {chosen} at step {step}", "bold")]
    if unit is None:
        title += prose(f"It is the top unit, {trace.ranking}; --unit picks another.", width)
    introduction, *sections = arithmetic(trace, chosen, step, width)
    return page(_heading(trace, name, width), title + introduction, *sections)
