"""`lstmcli predict`."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.batch import Batch, batch_options, record_printer, view_printer
from lstmcli.cli.output import emit, report

if TYPE_CHECKING:
    from PIL import Image

    from lstmcli.results.digits import Result
    from lstmcli.results.pages import PageResult


@click.command("predict", short_help="Read the digit in each image.")
@options.model
@options.formats("digit", "tsv", "csv", "jsonl")
@batch_options(default_pages=None)
@click.option("--states", is_flag=True, help="Give every number of the final h and c.")
@options.min_confidence
@click.option(
    "--save-input",
    type=options.OUTPUT_PATH,
    metavar="DIR",
    help="Save each 28×28 that the model saw, as a new PNG in DIR.",
)
@options.raw
@options.ink
def command(
    batch: Batch,
    model_name: str,
    output_format: str,
    states: bool,
    min_confidence: float | None,
    save_input: Path | None,
    raw: bool,
    ink: str,
) -> None:
    """Read the digit in each INPUT: an image, a PDF, a folder of them, or - for stdin.

    Each gets one record, in order, with a status: ok, unsure, blank, several or error.

    \b
    Examples:
      lstmcli predict samples/7-ruled.jpg
      lstmcli predict photos/ --format csv > digits.csv
      lstmcli predict forms.pdf --pages all --crop 80%,5%,95%,15%
      find . -name '*.jpg' -print0 | lstmcli predict --files-from - -0 -f jsonl
    """
    from lstmcli.readers.digits import DigitReader
    from lstmcli.render.reading.saving import PictureSaver

    model = options.fitting_model(model_name, "default", "digit")
    reader = DigitReader(model, raw, ink, min_confidence, previews=output_format == "rich")
    model.check_reads_digits()
    options.warn_if_unreachable(model, min_confidence)
    saver = PictureSaver(save_input, "--save-input", _model_input) if save_input else None
    if output_format == "rich":
        from lstmcli.render.reading.prediction import one_image, one_line

        views = partial(one_image, model=model, states=states), partial(one_line, states=states)
        batch.run(reader, view_printer(*views), saver)
    elif output_format == "digit":
        batch.run(reader, nullcontext(_print_digit), saver)
    else:
        fields = _fields(output_format, bool(batch.pages), states)
        batch.run(reader, record_printer(output_format, fields), saver)


def _model_input(page: "PageResult[Result]") -> "Image.Image | None":
    from PIL import Image

    seen = page.readings[0].image
    return None if seen is None else Image.fromarray((seen * 255).round().astype("uint8"))


def _fields(form: str, pages: bool, states: bool) -> tuple[str, ...]:
    if form == "jsonl":
        first = "path", "status", "digit", "confidence", "scores", "box", "reason"
        return *first, *(["h", "c"] if states else []), "page"
    return "path", *(["page"] if pages else []), "status", "digit", "confidence", "reason"


def _print_digit(page: "PageResult[Result]", alone: bool) -> None:
    [result] = page.readings
    if result.status == "ok" and result.reason:
        report(f"{result.place}: {result.reason}")
    emit(str(result.digit) if result.status == "ok" else "?")
