"""`lstmcli trace`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.output import console, report

if TYPE_CHECKING:
    from lstmcli.network.activations import Floats
    from lstmcli.network.model import Model
    from lstmcli.reading.result import Result


@click.command("trace", short_help="Show every gate and state, step by step.")
@click.argument("path", type=options.PATH, metavar="INPUT")
@options.model
@options.formats("csv", "jsonl")
@click.option(
    "--layer",
    type=int,
    metavar="N",
    help="The LSTM layer, from 0. [default: the last; every one in csv and jsonl without --unit]",
)
@click.option("--unit", type=int, metavar="N", help="Follow one unit, from 0, in numbers.")
@click.option("--step", type=int, metavar="N", help="Write out one step's arithmetic, from 1.")
@click.option(
    "--plot", type=options.OUTPUT_PATH, metavar="FILE.png", help="Also draw heat maps, for a slide."
)
@options.force
@options.raw
@options.ink
def command(
    path: str,
    model_name: str,
    output_format: str,
    layer: int | None,
    unit: int | None,
    step: int | None,
    plot: Path | None,
    force: bool,
    raw: bool,
    ink: str,
) -> None:
    """Show what each step of INPUT does to the LSTM's gates and states.

    INPUT is an image, whose 28 rows are the steps, - for an image on stdin, or a .csv or .npy
    sequence with a row for each step. In csv and jsonl, --layer, --unit and --step select.

    \b
    Examples:
      lstmcli trace samples/7-ruled.jpg
      lstmcli trace samples/7-ruled.jpg --model article --plot gates.png
      lstmcli trace samples/toy.csv --model samples/toy.npz --unit 0 --step 2
      lstmcli trace samples/7-ruled.jpg --format csv > steps.csv
    """
    if plot:
        _check_plot(plot, path, force)
    import numpy as np

    from lstmcli.network.modelfile import load_model

    model = load_model(model_name)
    model.check_is_stack("trace")
    layers = model.recurrent_layers
    shown = len(layers) - 1 if layer is None else layer
    _check_index("layer", shown, range(len(layers)), "the model's recurrent layers")
    _check_index("unit", unit, range(layers[shown].units), f"layer {shown}'s units")
    sequence, result = _read(path, model, raw, ink)
    _check_index("step", step, range(1, len(sequence) + 1), "the input's steps")
    with np.errstate(all="ignore"):  # an overflow is reported with its step
        if plot:
            _save_plot(plot, force, model, sequence, path, shown, unit)
        if output_format == "rich":
            _show(model, sequence, path, result, shown, unit, step)
        else:
            from lstmcli.render.trace_records import records

            only = layer if unit is None else shown
            sys.stdout.writelines(records(output_format, model, sequence, only, unit, step))


def _check_plot(plot: Path, path: str, force: bool) -> None:
    from lstmcli.files import check_writable

    if plot.suffix.lower() != ".png":
        raise click.BadParameter(
            "the picture is a PNG, so end its name in .png.", param_hint="--plot"
        )
    check_writable(plot, force, inputs=[path])


def _check_index(option: str, index: int | None, valid: range, what: str) -> None:
    if index is not None and index not in valid:
        message = f"{index} is out of range: {what} go from {valid[0]} to {valid[-1]}."
        raise click.BadParameter(message, param_hint=f"--{option}")


def _read(path: str, model: "Model", raw: bool, ink: str) -> tuple["Floats", "Result | None"]:
    from lstmcli.inputs.paths import read_stdin
    from lstmcli.tracing.loading import load_input

    sequence, result = load_input(read_stdin() if path == "-" else path, model, raw, ink)
    if result and result.status in ("blank", "several"):
        report(f"{path}: {result.status}, but traced anyway: {result.reason}")
    elif result and result.status == "ok" and result.reason:
        report(f"{path}: {result.reason}")
    elif not sequence.any():
        report(f"{path}: blank, but traced anyway: every value is 0")
    return sequence, result


def _save_plot(
    file: Path,
    force: bool,
    model: "Model",
    sequence: "Floats",
    name: str,
    layer: int,
    unit: int | None,
) -> None:
    from lstmcli.files import write_atomically
    from lstmcli.render.trace_plot import plot, plotted_steps
    from lstmcli.tracing.recording import trace_layer

    trace = trace_layer(model, sequence, layer, plotted_steps(len(sequence)))
    write_atomically({file: plot(trace, name, unit)}, force)
    report(f"wrote {file}")


def _show(
    model: "Model",
    sequence: "Floats",
    name: str,
    result: "Result | None",
    layer: int,
    unit: int | None,
    step: int | None,
) -> None:
    from lstmcli.render.trace import every_step, one_step
    from lstmcli.render.trace_table import shown_steps
    from lstmcli.tracing.recording import trace_layer

    screen = console()
    steps = shown_steps(len(sequence))
    if step is None:
        trace = trace_layer(model, sequence, layer, steps)
        view = every_step(trace, name, unit, result, screen.width)
    else:
        trace = trace_layer(model, sequence, layer, steps | {step - 1, step})
        view = one_step(trace, name, unit, step, screen.width)
    screen.print(view, soft_wrap=True)
