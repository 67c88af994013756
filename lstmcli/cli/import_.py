"""`lstmcli import`."""

from pathlib import Path
from typing import Any

import click

from lstmcli.cli import options
from lstmcli.cli.output import emit
from lstmcli.files import check_writable
from lstmcli.text import printable

# Spelled out, since lstmcli.network.activations would load NumPy for --help.
GATE_ACTIVATIONS = ["sigmoid", "hard_sigmoid_keras2", "hard_sigmoid_keras3"]
CELL_ACTIVATIONS = [*GATE_ACTIVATIONS, "tanh", "relu", "linear"]
ACTIVATIONS = [*CELL_ACTIVATIONS, "softmax", "log_softmax"]


@click.command("import", short_help="Convert a Keras, PyTorch, ONNX or coef.h model.")
@click.argument("source", type=options.PATH)
@options.output("The model file to write.")
@click.option("--mean", type=float, callback=options.finite, help="Subtracted from pixel/255.")
@click.option("--std", type=float, callback=options.finite, help="Divides what is left.")
@click.option(
    "--gate-activation",
    type=click.Choice(GATE_ACTIVATIONS),
    metavar="NAME",
    help=f"For i, f and o: {', '.join(GATE_ACTIVATIONS)}.",
)
@click.option(
    "--cell-activation",
    type=click.Choice(CELL_ACTIVATIONS),
    metavar="NAME",
    help="For g and c: one of those, tanh, relu or linear.",
)
@click.option(
    "--hidden-activation",
    type=click.Choice(ACTIVATIONS),
    metavar="NAME",
    help="Between Dense layers: any of those, softmax or log_softmax.",
)
@click.option(
    "--output-activation",
    type=click.Choice(ACTIVATIONS),
    metavar="NAME",
    help="After the last layer, from the same names.",
)
@click.option("--key", metavar="NAME", help="The state dict to take from a PyTorch checkpoint.")
@options.force
def command(source: str, output: Path, force: bool, **choices: Any) -> None:
    """Convert SOURCE to a model for --model, and say what had to be assumed.

    SOURCE is a Keras .keras or .h5, a PyTorch state dict or checkpoint, a safetensors or ONNX
    file, or a coef.h. Keras, safetensors and ONNX need the extra lstmcli[convert]. An option
    stands in place of what the file records, or of the guess.

    \b
    Examples:
      lstmcli import mnist.keras -o mine.npz
      lstmcli import mnist.pt --mean 0.1307 --std 0.3081 -o mine.npz
    """
    if choices["std"] == 0:
        raise click.BadParameter("it divides, so it cannot be 0.", param_hint="--std")
    check_writable(output, force, inputs=[source])
    from lstmcli.network.modelfile import save_model
    from lstmcli.porting.importers.importing import Choices, import_model
    from lstmcli.render.porting import imported

    model = import_model(Path(source), Choices(**choices))
    save_model(model, output, force)
    for line in imported(model, source, str(output)):
        emit(printable(line))
