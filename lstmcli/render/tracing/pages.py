"""The printed pages of `trace`, and which of them its options ask for."""

from rich.text import Text

from lstmcli.render.blocks import page, prose
from lstmcli.render.tracing.arithmetic import arithmetic
from lstmcli.render.tracing.dense import dense_table
from lstmcli.render.tracing.heading import heading, verdict
from lstmcli.render.tracing.line import collapsing, whole_line
from lstmcli.render.tracing.table import shown_steps, table
from lstmcli.render.tracing.what_if import side_by_side
from lstmcli.tracing.loading import Subject
from lstmcli.tracing.ranking import rank_units
from lstmcli.tracing.recording import trace_layer
from lstmcli.tracing.trace import Trace, last_directions


def every_step(trace: Trace, name: str, unit: int | None, width: int) -> Text:
    ending = collapsing if trace.model.gives == "ctc" else dense_table
    return page(heading(trace, name, width), *table(trace, unit, width), ending(trace, width))


def one_step(trace: Trace, name: str, unit: int | None, step: int, width: int) -> Text:
    choice = []
    if unit is None:
        (unit, *_), method = rank_units(trace)
        choice = prose(f"It is the top unit, {method}; --unit picks another.", width)
    introduction, *sections = arithmetic(trace, unit, step, width)
    opening = [Text(f"Unit {unit} at step {step}", "bold"), *choice, *introduction]
    return page(heading(trace, name, width), opening, *sections)


def page_for(
    subject: Subject, unit: int | None, step: int | None, names_layer: bool, width: int
) -> Text:
    name, change, model, item, result = subject
    steps = shown_steps(model, subject.step_count)
    if step is not None:
        return one_step(subject.trace(steps | {step - 1, step, step + 1}), name, unit, step, width)
    trace = subject.trace(steps)
    if change:
        return side_by_side(trace_layer(model, item, trace.layer, steps), trace, name, unit, width)
    if model.takes.kind == "line" and unit is None and not names_layer:
        others = [trace_layer(model, item, n, steps) for n in last_directions(model)[:-1]]
        view = whole_line([*others, trace], name, width)
    else:
        view = every_step(trace, name, unit, width)
    return Text("\n").join([view, *verdict(result, model, trace.scores, width)])
