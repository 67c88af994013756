"""`lstmcli read`."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.batch import Batch, batch_options, record_printer, view_printer
from lstmcli.cli.output import emit

if TYPE_CHECKING:
    import re

    from lstmcli.results.numbers import Number
    from lstmcli.results.pages import PageResult

_FIELDS = ("path", "page", "status", "text", "confidence", "reason")


@click.command("read", short_help="Read the number in each image or page.")
@options.number_model
@options.formats("text", "tsv", "csv", "jsonl")
@batch_options(default_pages="all")
@options.pattern
@options.decimal
@options.brackets
@options.min_confidence
@options.ink
def command(
    batch: Batch,
    model_name: str,
    output_format: str,
    pattern: "re.Pattern[str] | None",
    decimal: str | None,
    brackets: str | None,
    min_confidence: float | None,
    ink: str,
) -> None:
    """Read the number in each INPUT: an image, a PDF, a folder of them, or - for stdin.

    A number is one line of digits, with its sign, separators, brackets or unit. Each page gets one
    record, in order, with a status: ok, unsure, blank, several or error.

    \b
    Examples:
      lstmcli read samples/numbers/21.5.jpg
      lstmcli read cells/ --format csv > numbers.csv
      lstmcli read cells/ --review answers.csv --format csv > numbers.csv
      lstmcli read forms.pdf --crop 70%,5%,95%,12% --pattern '\\d{5}'
    """
    from lstmcli.quantities import Convention
    from lstmcli.readers.numbers import NumberReader

    model = options.fitting_model(model_name, "numbers", "line")
    reader = NumberReader(
        model, ink, min_confidence, pattern, convention=Convention(decimal, brackets)
    )
    options.warn_if_unreachable(model, min_confidence)
    if output_format == "rich":
        from lstmcli.render.reading.number import one_image, one_line

        batch.run(reader, view_printer(one_image, one_line))
    elif output_format == "text":
        batch.run(reader, nullcontext(_print_text))
    else:
        more = ("box", "characters", "value", "unit", "words") * (output_format == "jsonl")
        batch.run(reader, record_printer(output_format, _FIELDS + more))


def _print_text(page: "PageResult[Number]", alone: bool) -> None:
    [result] = page.readings
    emit(str(result.text) if result.status == "ok" else "?")
