"""The pages of `trace` that follow one layer: at every step, or one unit at one step."""

from rich.text import Text

from lstmcli.render.blocks import page, prose
from lstmcli.render.tracing.arithmetic import arithmetic
from lstmcli.render.tracing.dense import dense_table
from lstmcli.render.tracing.heading import heading
from lstmcli.render.tracing.line import collapsing
from lstmcli.render.tracing.table import table
from lstmcli.tracing.ranking import rank_units
from lstmcli.tracing.trace import Trace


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
