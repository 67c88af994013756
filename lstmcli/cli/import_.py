"""`lstmcli import`."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lstmcli.cli import options
from lstmcli.cli.output import emit, report
from lstmcli.errors import Error
from lstmcli.files import check_writable
from lstmcli.text import printable

# Spelled out, since lstmcli.network.activations would load NumPy for --help.
GATE_ACTIVATIONS = ["sigmoid", "hard_sigmoid_keras2", "hard_sigmoid_keras3"]
CELL_ACTIVATIONS = [*GATE_ACTIVATIONS, "tanh", "relu", "linear"]
ACTIVATIONS = [*CELL_ACTIVATIONS, "softmax", "log_softmax"]
READ_OUTS = ["last-step", "final-states", "every-step", "mean", "max", "flatten"]


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(cell) for cell in text.strip("[] ").split(",")]
    except ValueError:
        raise Error(f"{text!r} is not a number, or a list of numbers with commas") from None
    if not all(map(math.isfinite, numbers)):
        raise Error(f"{text} is not a finite number")
    return numbers


def _activations(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if unknown := [name for name in names if name not in ACTIVATIONS]:
        raise Error(f"{unknown[0]!r} is not one of {', '.join(ACTIVATIONS)}")
    return names


def _skip(text: str) -> str | int:
    if text not in ("none", "all") and not re.fullmatch(r"[0-9]{1,9}", text):
        raise Error(f"{text!r} is not none, all, or the number of an input")
    return int(text) if text.isdigit() else text


def _list_option(name: str, help: str) -> Callable[[options.Command], options.Command]:
    return click.option(name, callback=options.parsed_by(_numbers), metavar="X[,X...]", help=help)


def _name_option(
    name: str, names: list[str], help: str
) -> Callable[[options.Command], options.Command]:
    return click.option(name, type=click.Choice(names), metavar="NAME", help=help)


@click.command("import", short_help="Convert a Keras, PyTorch, ONNX or coef.h model.")
@click.argument("source", type=options.PATH)
@options.output("The model file to write.")
@click.option(
    "--check",
    nargs=2,
    type=options.PATH,
    metavar="INPUT.npy EXPECTED.npy",
    help="Find the way of joining the layers that gives EXPECTED for INPUT; or exit with 3.",
)
@click.option("--unchecked", is_flag=True, help="Take weights alone on trust, with no --check.")
@_list_option("--mean", "Subtracted from the input: one number, or one for each feature.")
@_list_option("--std", "Divides what is left.")
@_list_option("--output-scale", "Multiplies the outputs: one number, or one for each.")
@_list_option("--output-offset", "Is then added to them.")
@_name_option(
    "--readout", READ_OUTS, f"What follows the last recurrent layer: {', '.join(READ_OUTS)}."
)
@options.steps("The number of steps in a sequence.")
@_name_option(
    "--gate-activation", GATE_ACTIVATIONS, f"For the gates: {', '.join(GATE_ACTIVATIONS)}."
)
@_name_option(
    "--cell-activation",
    CELL_ACTIVATIONS,
    "For g and c, or a GRU's n: one of those, tanh, relu or linear.",
)
@click.option(
    "--hidden-activation",
    callback=options.parsed_by(_activations),
    metavar="NAME[,NAME...]",
    help="After the inner Dense layers, for all or each: any of those, softmax or log_softmax.",
)
@_name_option(
    "--readout-activation",
    ACTIVATIONS,
    "Between the read-out and the first Dense layer, from the same names.",
)
@_name_option("--output-activation", ACTIVATIONS, "After the last layer, from the same names.")
@click.option(
    "--skip",
    callback=options.parsed_by(_skip),
    metavar="none|all|N",
    help="The inputs that are added to the outputs: none, all, or one, counted from 0.",
)
@click.option(
    "--takes",
    type=click.Choice(["digit", "sequence"]),
    help="Whether 28 values a step are the rows of an image, or a sensor's readings.",
)
@click.option("--key", metavar="NAME", help="The state dict to take from a PyTorch checkpoint.")
@options.force
def command(
    source: str,
    output: Path,
    check: tuple[str, str] | None,
    unchecked: bool,
    force: bool,
    **given: Any,
) -> None:
    """Convert SOURCE to a model for --model, and say what had to be assumed.

    SOURCE is a Keras .keras or .h5, a PyTorch state dict or checkpoint, a safetensors or ONNX
    file, or a coef.h. Keras, safetensors and ONNX need the extra lstmcli[convert]. An option
    stands in place of what the file records, or of the guess.

    Weights alone do not say how their layers are joined, so they need --check or --unchecked.

    \b
    Examples:
      lstmcli import mnist.keras -o mine.npz
      lstmcli import mnist.pt --check x.npy y.npy -o mine.npz
      lstmcli import wear.h5 --mean 20,101300 --std 5,800 --check x.npy y.npy -o wear.npz
    """
    if 0 in (given["std"] or ()):
        raise click.BadParameter("it divides, so it cannot be 0.", param_hint="--std")
    check_writable(output, force, inputs=[source, *(check or ())])
    from lstmcli.network.modelfile import save_model
    from lstmcli.porting.importers import checking
    from lstmcli.porting.importers.importing import Choices, open_source
    from lstmcli.render.porting import importing as say

    choices = Choices(**given)
    opened = open_source(Path(source), choices.key)
    if check:
        model, passed, verdict = checking.check(opened, choices, *check)
    elif unchecked or not (framework := opened.framework_of_weights):
        model, passed, verdict = opened.model(choices), True, []
    else:
        opened.model(Choices(**given, is_checked=True))  # first, what no check would mend
        problem, *lines = say.how_to_check(framework)
        report(f"{source}: {problem}")
        click.echo("\n".join(lines), err=True)
        raise SystemExit(1)
    if passed:
        save_model(model, output, force)
    ending = say.wrote_model(model, str(output)) if passed else ["Wrote nothing."]
    for line in *say.found_in(model, source), *verdict, *ending:
        emit(printable(line))
    if not passed:
        raise SystemExit(3)
