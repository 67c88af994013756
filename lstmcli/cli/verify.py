"""`lstmcli verify`."""

import click

from lstmcli.cli import options
from lstmcli.cli.output import emit
from lstmcli.errors import errors_for_path
from lstmcli.text import printable


@click.command("verify", short_help="Find where another implementation of a model goes wrong.")
@click.argument("dump_path", type=options.PATH, metavar="DUMP")
@click.argument("input_path", type=options.PATH, metavar="INPUT")
@click.option(
    "--model",
    "-m",
    "model_name",
    type=options.PATH,
    required=True,
    envvar="LSTMCLI_MODEL",
    metavar="NAME|FILE",
    help="The model that was ported: a bundled name, or a file. Also read from LSTMCLI_MODEL.",
)
@click.option(
    "--outputs",
    "outputs_path",
    type=options.PATH,
    metavar="FILE",
    help="The port's final outputs, to check as well.",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0),
    default=1e-4,
    callback=options.finite,
    metavar="X",
    help="The largest difference that still matches. [default: 1e-4]",
)
@click.option(
    "--report",
    "shows_report",
    is_flag=True,
    help="Also show the error by gate, and its drift by step, as for a quantised port.",
)
@options.formats("json")
def command(
    dump_path: str,
    input_path: str,
    model_name: str,
    outputs_path: str | None,
    tolerance: float,
    shows_report: bool,
    output_format: str,
) -> None:
    """Compare a port's values at each step with ours, and name the mistake if it is a known one.

    DUMP is a CSV with the columns step (from 1), layer and unit (from 0), and any of i, f, g, o,
    c and h, or of a GRU's z, r, n and h. INPUT is what the port was fed: a .csv or .npy sequence,
    or a digit's 28×28 image, taken as pixel/255. The exit code is 3 if they differ.

    \b
    Examples:
      lstmcli verify dump.csv digit.pgm --model article
      lstmcli verify dump.csv noise.npy --model mine.npz --outputs y.txt
    """
    from lstmcli.inputs.paths import read_stdin
    from lstmcli.network.layers.base import shape_after
    from lstmcli.porting.verify.compare import compare
    from lstmcli.porting.verify.dump import read_dump, read_outputs
    from lstmcli.porting.verify.port_input import read_input
    from lstmcli.render.porting.reports import comparison_json, comparison_lines, report_lines

    model = options.fitting_model(model_name, None, "digit", "sequence")
    model.check_takes_sequences("verify")
    sequence = read_input(read_stdin() if input_path == "-" else input_path, model)
    with errors_for_path(input_path):
        shape = shape_after(model.layers, sequence.shape)
    dump = read_dump(dump_path, model, len(sequence))
    outputs = None if outputs_path is None else read_outputs(outputs_path, shape)
    comparison = compare(model, sequence, dump, outputs, tolerance)
    if output_format == "json":
        emit(comparison_json(comparison, shows_report))
    else:
        report = report_lines(comparison.report) if shows_report else ()
        for line in (*comparison_lines(comparison), *report):
            emit(printable(line))
    if comparison.difference:
        raise SystemExit(3)
