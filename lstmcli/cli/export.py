"""`lstmcli export`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.output import emit
from lstmcli.errors import Error, errors_for_path, require
from lstmcli.files import check_writable, write_atomically
from lstmcli.text import printable

if TYPE_CHECKING:
    from lstmcli.network.model import Model


@click.command("export", short_help="Write a model as C, as a coef.h or as ONNX.")
@click.option(
    "--to",
    "target",
    type=click.Choice(["c", "coef", "onnx"]),
    required=True,
    help="c is a folder of C99 with a self-test; coef is the article's header of five arrays.",
)
@options.output("The file to write; for c, the folder.", "PATH")
@options.model
@click.option("--prefix", metavar="NAME", help="For c: starts every name. [default: lstm]")
@options.force
def command(target: str, output: Path, model_name: str, prefix: str | None, force: bool) -> None:
    """Write a model for use elsewhere. Every export takes pixel/255, and scales it itself.

    ONNX needs the extra lstmcli[convert].

    \b
    Examples:
      lstmcli export --to c -o lstm_c && make -C lstm_c test
      lstmcli export --to coef --model article -o coef.h
      lstmcli export --to onnx -o digits.onnx
    """
    if prefix is not None and target != "c":
        raise click.UsageError("--prefix goes only with --to c.")
    if prefix is not None and not re.fullmatch(r"[A-Za-z]\w{0,63}", prefix, re.ASCII):
        raise click.BadParameter("use a letter, then letters, digits or _.", param_hint="--prefix")
    from lstmcli.network.modelfile import load_model

    model = load_model(model_name)
    model.check_is_stack("export")
    if target == "c":
        return _write_c(model, output, prefix or "lstm", force)
    check_writable(output, force, inputs=[model_name])
    write_atomically({output: _as_coef(model) if target == "coef" else _as_onnx(model)}, force)
    emit(f"Wrote {printable(str(output))}")
    if target == "coef" and (model.mean, model.std) != (0, 1):
        emit("The input's mean and std are folded into lstm_weights and lstm_bias.")


def _as_coef(model: "Model") -> bytes:
    from lstmcli.porting.exporters import coef_export

    return coef_export.write(model)


def _as_onnx(model: "Model") -> bytes:
    require("onnx", "convert", "`export --to onnx`")
    from lstmcli.porting.exporters import onnx_export

    return onnx_export.write(model)


def _write_c(model: "Model", folder: Path, prefix: str, force: bool) -> None:
    from lstmcli.porting.exporters import c_export
    from lstmcli.render.porting import exported_c

    if folder.exists() and not folder.is_dir():
        raise Error("is a file, and --to c writes a folder; name one", folder)
    files = {folder / name: text for name, text in c_export.write(model, prefix).items()}
    with errors_for_path(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        check_writable(path, force)
    write_atomically(files, force)
    for line in exported_c(folder, [path.name for path in files], c_export.footprint(model)):
        emit(printable(line))
