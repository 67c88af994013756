"""`lstmcli export`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lstmcli.cli import options
from lstmcli.cli.output import emit, report
from lstmcli.errors import Error, errors_for_path, require
from lstmcli.files import check_writable, write_atomically
from lstmcli.text import printable

if TYPE_CHECKING:
    from lstmcli.network.model import Model


@click.command("export", short_help="Write a model as C, as a coef.h or as ONNX.")
@click.option(
    "--to",
    "form",
    type=click.Choice(["c", "coef", "onnx"]),
    required=True,
    help="c is a folder of C99 with a self-test; coef is the article's header of five arrays.",
)
@options.output("The file to write; for c, the folder.", "PATH")
@options.model
@click.option("--prefix", metavar="NAME", help="For c: starts every name. [default: lstm]")
@options.steps("For c: the steps of a whole sequence. [default: the model's]")
@click.option("--int8", is_flag=True, help="For c: 8-bit weights, and no floating point.")
@click.option(
    "--calibrate",
    type=options.PATH,
    metavar="DATA",
    help="For --int8: what `eval` takes or, for a sensor model, a sequence.",
)
@options.named_columns
@click.option(
    "--max-error",
    type=click.FloatRange(min=0),
    callback=options.finite,
    metavar="SHARE",
    help="For --int8: exit with 3 past this share of the outputs' range, or of the classes. "
    "[default: 0.02]",
)
@click.option(
    "--target",
    type=click.Choice(["cortex-m0", "cortex-m4", "arduino"]),
    help="For c: add `make qemu` and what it needs, or write an Arduino library.",
)
@options.force
def command(form: str, output: Path, model_name: str, force: bool, **for_c: Any) -> None:
    """Write a model for use elsewhere. An export takes what the model takes, such as raw
    readings or a digit's pixel/255, and scales it itself.

    ONNX needs the extra lstmcli[convert].

    \b
    Examples:
      lstmcli export --to c -o lstm_c && make -C lstm_c test
      lstmcli export --to c --model tiny --int8 --target cortex-m0 -o m0 && make -C m0 qemu
      lstmcli export --to coef --model article -o coef.h
      lstmcli export --to onnx -o digits.onnx
    """
    given = [n.replace("_", "-") for n, x in for_c.items() if x is not None and x is not False]
    if given and form != "c":
        raise click.UsageError(f"--{given[0]} goes only with --to c.")
    for name, needed in ("calibrate", "int8"), ("max-error", "int8"), ("columns", "calibrate"):
        if name in given and needed not in given:
            raise click.UsageError(f"--{name} goes only with --{needed}.")
    if "prefix" in given and not re.fullmatch(r"[A-Za-z]\w{0,63}", for_c["prefix"], re.ASCII):
        raise click.BadParameter("use a letter, then letters, digits or _.", param_hint="--prefix")

    from lstmcli.porting.exporters import coef_export
    from lstmcli.porting.stray_weights import stray_weight

    model = options.fitting_model(model_name, "default", "digit", "sequence")
    model.check_takes_sequences("export")
    if stray := stray_weight(model.layers):
        report(f"warning: {model.name}: {stray}; import it again from a sound copy")
    if form == "c":
        return _write_c(model, output, force, **for_c)
    check_writable(output, force, inputs=[model_name])
    if form == "coef":
        contents = coef_export.write(model)
    else:
        require("onnx", "convert", "`export --to onnx`")
        from lstmcli.porting.exporters import onnx_export

        contents = onnx_export.write(model)
    write_atomically({output: contents}, force)
    emit(f"Wrote {printable(str(output))}")
    if form == "coef" and (model.for_pixels.mean, model.for_pixels.std) != (0, 1):
        emit("The input's mean and std are folded into lstm_weights and lstm_bias.")


def _write_c(
    model: "Model",
    folder: Path,
    force: bool,
    prefix: str | None,
    steps: int | None,
    int8: bool,
    calibrate: str | None,
    columns: list[str] | None,
    max_error: float | None,
    target: str | None,
) -> None:
    from lstmcli.porting.exporters.c import boards
    from lstmcli.porting.exporters.c.export import Export
    from lstmcli.porting.exporters.int8 import agreement, calibration, quantising
    from lstmcli.render.porting import reports as say

    if folder.exists() and not folder.is_dir():
        raise Error("is a file, and --to c writes a folder; name one", folder)
    quantised, about_int8 = None, []
    if int8:
        quantising.check(model)
        data = calibration.load(calibrate, model, steps, columns or ())
        limit = agreement.MAX_ERROR if max_error is None else max_error
        quantised, found = agreement.best_integers(model, data, limit)
        about_int8 = list(say.added_error(found, data, model))
        if found.worst > limit:
            blamed = agreement.to_blame(model, quantised, data)
            has_steps = bool(steps or model.takes.shape[0])
            for line in *about_int8, *say.refused_int8(found, limit, *blamed, has_steps):
                emit(printable(line))
            raise SystemExit(3)
    export = Export(model, prefix or "lstm", steps, quantised)
    board = boards.sized_board(export, target) if target in boards.BOARDS else None
    if board:
        texts = boards.cortex_files(export, board)
    else:
        texts = boards.arduino_files(export) if target else export.files()
    files = {folder / name: text.encode() for name, text in texts.items()}
    for path in files:
        with errors_for_path(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
        check_writable(path, force)
    write_atomically(files, force)
    wrote = say.exported_c(folder, list(texts), export.footprint)
    for line in (*wrote, *about_int8, *say.how_to_use(export, folder, target, board)):
        emit(printable(line))
