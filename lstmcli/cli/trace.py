"""`lstmcli trace`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.output import check_terminal, console, report
from lstmcli.errors import Error

if TYPE_CHECKING:
    from lstmcli.network.model import Model
    from lstmcli.tracing.changes import Change
    from lstmcli.tracing.loading import Subject


@click.command("trace", short_help="Show every gate and state, step by step.")
@click.argument("path", type=options.PATH, metavar="INPUT")
@options.model
@options.formats("csv", "jsonl")
@click.option(
    "--layer",
    type=int,
    metavar="N",
    help="The recurrent layer, from 0; a bidirectional one counts as two. "
    "[default: the last; every one in csv and jsonl without --unit]",
)
@click.option("--unit", type=int, metavar="N", help="Follow one unit, from 0, in numbers.")
@click.option("--step", type=int, metavar="N", help="Write out one step's arithmetic, from 1.")
@click.option("--interactive", is_flag=True, help="Step through it with the arrow keys.")
@click.option("--why", is_flag=True, help="Map which parts of a digit speak for the answer.")
@click.option("--erase-rows", metavar="1-11", help="What if these rows of the input were all 0?")
@click.option(
    "--set",
    "held",
    multiple=True,
    metavar="GATE=VALUE",
    help="What if this gate of the layer always had this value, as in f=1? Can be repeated.",
)
@click.option(
    "--zero-unit",
    "zeroed",
    type=int,
    multiple=True,
    metavar="N",
    help="What if this unit's h were 0 at every step? Can be repeated.",
)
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
    interactive: bool,
    why: bool,
    erase_rows: str | None,
    held: tuple[str, ...],
    zeroed: tuple[int, ...],
    plot: Path | None,
    force: bool,
    raw: bool,
    ink: str,
) -> None:
    """Show what each step of INPUT does to the model's gates and states.

    INPUT is an image, - for an image on stdin, or a .csv or .npy sequence with a row for each
    step. A digit's steps are its 28 rows. With --model numbers, they are the columns of a line.

    A what-if is shown beside the plain run. In csv and jsonl you get the changed run alone, and
    --layer, --unit and --step select from it.

    \b
    Examples:
      lstmcli trace samples/7-ruled.jpg
      lstmcli trace samples/7-ruled.jpg --interactive
      lstmcli trace samples/4-squared.jpg --why --plot why.png
      lstmcli trace samples/7-ruled.jpg --erase-rows 1-11
      lstmcli trace samples/toy.csv --model samples/toy.npz --unit 0 --step 2
      lstmcli trace samples/numbers/date.jpg --model numbers
      lstmcli trace samples/7-ruled.jpg --format csv > steps.csv
    """
    if (why or interactive) and output_format != "rich":
        raise click.UsageError(f"--why and --interactive have no {output_format} format.")
    if why and (interactive or held or zeroed or {layer, unit, step, erase_rows} != {None}):
        raise click.UsageError(
            "--why asks about the whole model as it is, so leave out --interactive, --layer, "
            "--unit, --step and any what-if."
        )
    if interactive:
        check_terminal("`trace --interactive`", "leave the option out to print the trace")
    if plot:
        _check_plot(plot, path, force)
    import numpy as np

    from lstmcli.render.second_opinion import changed_answer
    from lstmcli.tracing.loading import check_traceable

    model = options.fitting_model(model_name, "default", "digit", "line", "sequence")
    check_traceable(model)
    layers = model.recurrent_layers
    shown = len(layers) - 1 if layer is None else layer
    _check_index("layer", shown, range(len(layers)), "the model's recurrent layers")
    for option, index in ("unit", unit), *(("zero-unit", each) for each in zeroed):
        _check_index(option, index, range(layers[shown].units), f"layer {shown}'s units")
    change = _change(model, shown, erase_rows, held, zeroed)
    subject = _read(path, change, model, raw, ink)
    model, item = subject.model, subject.item
    _check_index("step", step, range(1, subject.step_count + 1), f"layer {shown}'s steps")
    for rows in change.erased_rows:
        _check_index("erase-rows", rows[-1], range(1, len(item) + 1), "the input's rows")
    note = changed_answer(subject.result)
    if note and (interactive or output_format != "rich" or step or change):  # they give no verdict
        report(f"{path}: {note}")

    with np.errstate(all="ignore"):  # an overflow is reported with its step
        if why:
            _show_why(subject, plot, force)
            return
        if plot:
            from lstmcli.render.tracing import plot as heat_maps

            trace = subject.trace(heat_maps.plotted_steps(subject.step_count))
            _save(plot, heat_maps.plot(trace, path, unit), force)
        if interactive:
            from lstmcli.interactive.app import FullScreenApp
            from lstmcli.interactive.stepping import Stepper, SteppingScreen

            stepper = Stepper(path, model, item, change, unit or 0, step or 1, note)
            FullScreenApp(SteppingScreen(stepper)).run_or_fail()
        elif output_format != "rich":
            from lstmcli.render.tracing.records import records

            only = layer if unit is None else shown
            changed = change.apply(model, item)
            sys.stdout.writelines(records(output_format, *changed, only, unit, step))
        else:
            from lstmcli.render.tracing.pages import page_for

            screen = console()
            view = page_for(subject, unit, step, layer is not None, screen.width)
            screen.print(view, soft_wrap=True)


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


def _change(
    model: "Model", layer: int, rows: str | None, held: tuple[str, ...], zeroed: tuple[int, ...]
) -> "Change":
    from lstmcli.tracing.changes import Change, parse_held_gate, parse_rows

    try:
        erased = () if rows is None else parse_rows(rows)
    except Error as error:
        raise click.BadParameter(f"{error}.", param_hint="--erase-rows") from None
    try:
        gates = dict(parse_held_gate(text, model.recurrent_layers[layer]) for text in held)
    except Error as error:
        raise click.BadParameter(f"{error}.", param_hint="--set") from None
    return Change(layer, erased, gates, tuple(dict.fromkeys(zeroed)))


def _read(path: str, change: "Change", model: "Model", raw: bool, ink: str) -> "Subject":
    from lstmcli.inputs.paths import read_stdin
    from lstmcli.tracing.loading import Subject, load_input

    model, item, result = load_input(read_stdin() if path == "-" else path, model, raw, ink)
    if result and result.status in ("blank", "several"):
        report(f"{path}: {result.status}, but traced anyway: {result.reason}")
    elif result and result.status == "ok" and result.reason:
        report(f"{path}: {result.reason}")
    elif not item.any():
        report(f"{path}: blank, but traced anyway: every value is 0")
    return Subject(path, change, model, item, result)


def _save(file: Path, picture: bytes, force: bool) -> None:
    from lstmcli.files import write_atomically

    write_atomically({file: picture}, force)
    report(f"wrote {file}")


def _show_why(subject: "Subject", plot: Path | None, force: bool) -> None:
    from lstmcli.render.tracing.heading import verdict
    from lstmcli.render.tracing.plot import plot_why
    from lstmcli.render.tracing.why import why
    from lstmcli.tracing.occlusion import weigh_pixels

    if not subject.model.reads_digits or subject.item.shape != (28, 28):
        raise Error(
            "--why needs one digit, and a model that reads digits; ask with --erase-rows instead",
            subject.name,
        )
    evidence, screen = weigh_pixels(subject.model, subject.item), console()
    if plot:
        _save(plot, plot_why(evidence, subject.name), force)
    ending = verdict(subject.result, subject.model, evidence.scores, screen.width)
    screen.print(why(evidence, subject.name, screen.width), *ending, sep="\n", soft_wrap=True)
