"""`lstmcli import`."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lstmcli.cli import options
from lstmcli.cli.output import emit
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


def _list_option(name: str, help: str) -> Callable[[options.Command], options.Command]:
    return click.option(name, callback=options.parsed_by(_numbers), metavar="X[,X...]", help=help)


@click.command("import", short_help="Convert a Keras, PyTorch, ONNX or coef.h model.")
@click.argument("source", type=options.PATH)
@options.output("The model file to write.")
@_list_option("--mean", "Subtracted from the input: one number, or one for each feature.")
@_list_option("--std", "Divides what is left.")
@_list_option("--output-scale", "Multiplies the outputs: one number, or one for each.")
@_list_option("--output-offset", "Is then added to them.")
@click.option(
    "--readout",
    type=click.Choice(READ_OUTS),
    metavar="NAME",
    help=f"What follows the last recurrent layer: {', '.join(READ_OUTS)}.",
)
@options.steps("The number of steps in a sequence.")
@click.option(
    "--gate-activation",
    type=click.Choice(GATE_ACTIVATIONS),
    metavar="NAME",
    help=f"For the gates: {', '.join(GATE_ACTIVATIONS)}.",
)
@click.option(
    "--cell-activation",
    type=click.Choice(CELL_ACTIVATIONS),
    metavar="NAME",
    help="For g and c, or a GRU's n: one of those, tanh, relu or linear.",
)
@click.option(
    "--hidden-activation",
    type=click.Choice(ACTIVATIONS),
    metavar="NAME",
    help="After each inner Dense layer: any of those, softmax or log_softmax.",
)
@click.option(
    "--output-activation",
    type=click.Choice(ACTIVATIONS),
    metavar="NAME",
    help="After the last layer, from the same names.",
)
@click.option("--key", metavar="NAME", help="The state dict to take from a PyTorch checkpoint.")
@click.option(
    "--check",
    nargs=2,
    type=options.PATH,
    metavar="INPUT.npy EXPECTED.npy",
    help="Exit with 3, and write nothing, unless the model gives EXPECTED for INPUT.",
)
@options.force
def command(
    source: str, output: Path, check: tuple[str, str] | None, force: bool, **choices: Any
) -> None:
    """Convert SOURCE to a model for --model, and say what had to be assumed.

    SOURCE is a Keras .keras or .h5, a PyTorch state dict or checkpoint, a safetensors or ONNX
    file, or a coef.h. Keras, safetensors and ONNX need the extra lstmcli[convert]. An option
    stands in place of what the file records, or of the guess.

    \b
    Examples:
      lstmcli import mnist.keras -o mine.npz
      lstmcli import mnist.pt --mean 0.1307 --std 0.3081 -o mine.npz
      lstmcli import wear.h5 --mean 20,101300 --std 5,800 --check x.npy y.npy -o wear.npz
    """
    if 0 in (choices["std"] or ()):
        raise click.BadParameter("it divides, so it cannot be 0.", param_hint="--std")
    check_writable(output, force, inputs=[source, *(check or ())])
    from lstmcli.network.modelfile import save_model
    from lstmcli.porting.importers import checking
    from lstmcli.porting.importers.importing import Choices, import_model
    from lstmcli.render.porting.reports import found_in, wrote_model

    model = import_model(Path(source), Choices(**choices))
    lines, passed = list(found_in(model, source)), True
    if check:
        passed, message = checking.check(model, *check)
        lines.append(message)
    if passed:
        save_model(model, output, force)
    for line in [*lines, *(wrote_model(model, str(output)) if passed else ["Wrote nothing."])]:
        emit(printable(line))
    if not passed:
        raise SystemExit(3)
