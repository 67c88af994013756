"""`lstmcli run`."""

from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.output import emit, report
from lstmcli.errors import errors_for_path

if TYPE_CHECKING:
    from lstmcli.network.activations import Floats


@click.command("run", short_help="Run a model on a CSV or .npy sequence, whole or by window.")
@click.argument("path", type=options.PATH, metavar="SEQUENCE")
@options.model
@options.named_columns
@options.steps("Run every N consecutive rows as one sequence.", "--window")
@options.formats("csv", "tsv", "jsonl")
def command(
    path: str, model_name: str, columns: list[str] | None, window: int | None, output_format: str
) -> None:
    """Run a model on SEQUENCE, a .csv or .npy with a row for each step, or - for a CSV on stdin.

    Each record has the last row that was read, from 1, and the model's outputs.

    \b
    Examples:
      lstmcli run log.csv --model wear.npz
      lstmcli run log.csv --model wear.npz --columns heat,speed --window 50 --format csv
    """
    from lstmcli.engine import streaming
    from lstmcli.inputs.sequences import MAX_STEPS
    from lstmcli.inputs.streams import read_blocks
    from lstmcli.network.layers.base import shape_after
    from lstmcli.render.porting.outputs import header, records

    model = options.fitting_model(model_name, "default", "digit", "sequence")
    model.check_takes_sequences("run")
    rows = 0

    def counted(block: "Floats") -> "Floats":
        nonlocal rows
        rows += len(block)
        return block

    blocks = map(counted, read_blocks(path, model, columns or ()))
    if window:
        with errors_for_path(f"--window {window}"):
            shape_after(model.layers, (window, model.inputs))
        results = streaming.by_window(model, blocks, window)
    elif streaming.can_run_by_step(model):
        results = streaming.by_step(model, blocks)
    else:
        results = streaming.at_once(model, blocks, MAX_STEPS)
    lines = list(header(model.outputs, output_format))
    while True:
        with errors_for_path("stdin" if path == "-" else path):  # and not for a failure to write
            if not (result := next(results, None)):
                break
        model.check_finite(f"by step {result[0][-1]}", result[1])
        emit("\n".join([*lines, *records(*result, output_format)]))
        lines = []
    steps, reads_out = model.takes.shape[0], any(layer.IS_READ_OUT for layer in model.chain)
    if steps and rows > steps and reads_out and not window:
        report(
            f"the {rows:,} rows were run as one sequence, and the model records {steps} "
            f"steps; to slide over them, add --window {steps}"
        )
