"""`lstmcli form init` and `lstmcli form read`."""

import io
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.batch import Batch, Show, batch_options, page_numbers
from lstmcli.cli.output import console, emit, progress, report
from lstmcli.cli.saving import Document, check_output, saving
from lstmcli.errors import Error, errors_for_path, require
from lstmcli.files import check_writable, write_atomically
from lstmcli.text import printable

if TYPE_CHECKING:
    from PIL import Image

    from lstmcli.inputs.pages import Page, PageNumbers
    from lstmcli.layout.forms.stack import Stack

_MOST_PAGES = 25  # that `init` looks at; more seldom show another field
_MOST_STRANGERS = 5  # pages that are not the first one's form, before any that is


@click.group("form", short_help="Read a stack of one form into a checked sheet, a row for each.")
def command() -> None:
    """Read many copies of one form. Needs the extra lstmcli[forms].

    `init` makes a template from the stack itself. Delete and rename its fields, add the sums
    that must hold, and `read` gives a row for each page.

    \b
    Examples:
      lstmcli form init samples/forms/pages -o count.toml
      lstmcli form read samples/forms/traffic.toml samples/forms/pages -o counts.xlsx
    """


@command.command("init", short_help="Make a template from a stack of pages.")
@options.paths("inputs", required=True, metavar="PAGES...")
@options.output("The template to write. NAME.png and NAME-fields.png go beside it.", "NAME.toml")
@page_numbers("all")
@click.option(
    "--rotate",
    type=click.Choice([0, 90, 180, 270]),
    default=0,
    help="Turn the first page clockwise by this many degrees, if it is not upright.",
)
@options.force
def init(
    inputs: tuple[str, ...], output: Path, pages: "PageNumbers", rotate: int, force: bool
) -> None:
    """Make a template from PAGES: photos, scans, PDFs or folders of one form.

    It has a field wherever people wrote. The form is drawn as the first page shows it, so put a
    straight and whole one first. From one page alone, it offers that page's boxes.

    \b
    Examples:
      lstmcli form init samples/forms/pages -o count.toml
      lstmcli form init blank.pdf scans.pdf -o exam.toml
    """
    if output.suffix.lower() != ".toml":
        raise click.BadParameter("the name must end in .toml.", param_hint="'--output'")
    require("cv2", "forms", "`form`")
    from PIL import Image

    from lstmcli.inputs.pages import Selection
    from lstmcli.inputs.paths import expand
    from lstmcli.inputs.templates import MAX_FIELDS, template_text
    from lstmcli.layout.forms.survey import survey
    from lstmcli.network.modelfile import bundled_model
    from lstmcli.readers.templating import specs_of
    from lstmcli.render.reading.field_map import field_map

    blank_path, map_path = output.with_suffix(".png"), output.with_name(f"{output.stem}-fields.png")
    sources = list(expand(inputs))
    for path in output, blank_path, map_path:
        check_writable(path, force, [each for each in sources if isinstance(each, str)])
    stack, failures = _stacked(Selection(pages, rotate).pages(sources))
    layers = stack.layers()
    fields = specs_of(survey(layers, stack.size)[:MAX_FIELDS], bundled_model("numbers"))
    blank = Image.fromarray(layers.blank).resize(stack.size, Image.Resampling.LANCZOS)
    text = template_text(blank_path.name, map_path.name, fields).encode(errors="replace")
    write_atomically(
        {output: text, blank_path: _png(blank), map_path: _png(field_map(blank, fields))}, force
    )
    found = f"{len(fields)} field{'s' * (len(fields) != 1)}"
    used = f"{len(stack)} page{'s' * (len(stack) > 1)}"
    emit(printable(f"Wrote {output}, with {found} from {used}. {map_path} shows them."))
    emit(f"{'Delete and rename' if fields else 'Add'} its fields, and add its checks. Then:")
    typed = shlex.join([str(output), *inputs[:3]]) + " ..." * (len(inputs) > 3)
    emit(printable(f"  lstmcli form read {typed}"))
    sys.exit(1 if failures else 0)


def _png(image: "Image.Image") -> bytes:
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _stacked(pages: "Iterator[Page]") -> "tuple[Stack, int]":
    """And how many pages were left out."""
    from lstmcli.layout.forms.stack import AREA, Stack
    from lstmcli.page.picture import open_picture
    from lstmcli.results.pages import place_of

    stack, failures, strangers = None, 0, 0
    with progress("Aligning", None) as advance:
        for page in pages:
            if stack and len(stack) == _MOST_PAGES:
                report(f"only the first {_MOST_PAGES} pages were used")
                break
            try:
                with (
                    errors_for_path(place_of(page.name, page.number)),
                    open_picture(page, 2 * AREA) as picture,
                ):
                    if stack is None:
                        stack = Stack(picture)
                    else:
                        strangers += 1
                        stack.add(picture)
                        strangers -= 1
            except Error as error:
                report(error)
                failures += 1
            if stack and len(stack) == 1 and strangers == _MOST_STRANGERS:
                break
            advance()
    if stack is None:
        raise Error("no page could be used, so no template was written")
    if len(stack) == 1 < strangers:
        raise Error("the other pages are not the first one's form; put a clear page of it first")
    return stack, failures


@command.command("read", short_help="Give a row for each page.")
@click.argument("template", type=options.PATH)
@options.number_model
@options.formats("csv", "tsv", "jsonl")
@options.sheet
@options.overlay
@batch_options(default_pages="all", strict="every field is ok or blank, and every check holds")
@options.decimal
@options.brackets
@options.min_confidence
@options.force
def read(
    batch: Batch,
    template: str,
    model_name: str,
    output_format: str,
    output: Path | None,
    overlay: Path | None,
    decimal: str | None,
    brackets: str | None,
    min_confidence: float | None,
    force: bool,
) -> None:
    """Read the fields of TEMPLATE on each INPUT: a photo, a scan, a PDF, a folder of them, or -
    for stdin. Pages may be slanted, bent, or turned any way.

    A page is ok if every field is ok or blank and every check holds. A page of another form is
    an error, and the stack goes on.

    \b
    Examples:
      lstmcli form read samples/forms/traffic.toml samples/forms/pages
      lstmcli form read exam.toml scans.pdf --review answers.csv -o marks.xlsx --strict
    """
    if output:
        check_output(output, force, batch)
    require("cv2", "forms", "`form`")
    from lstmcli.cli.own_pictures import overlay_saver
    from lstmcli.quantities import Convention
    from lstmcli.readers.forms import FormReader

    reader = FormReader.of(
        template,
        options.fitting_model(model_name, "numbers", "line"),
        min_confidence=min_confidence,
        convention=Convention(decimal, brackets),
        keeps_photo=overlay is not None,
    )
    options.warn_if_unreachable(reader.model, min_confidence)
    names = [field.name for field in reader.template.fields]
    keeper = None
    if output:
        keeper = saving(output, force, partial(_document, output, names), "no page is this form")
    batch.run(reader, _printer(output_format, names), overlay_saver(overlay), keeper)


@contextmanager
def _printer(output_format: str, names: Sequence[str]) -> Iterator[Show]:
    from lstmcli.render.reading import forms
    from lstmcli.verdict.forms import form_of

    if output_format == "rich":
        screen = console()
        view = forms.FormsView(names, screen.width if screen.is_terminal else None)
        yield lambda page, alone: screen.print(view.page(form_of(page)), soft_wrap=True)
        screen.print(view.tally(), soft_wrap=True)
        return
    encoding = sys.stdout.encoding
    if output_format == "csv":
        emit(forms.csv_header(names, encoding))
    yield lambda page, alone: emit(forms.record(form_of(page), names, output_format, encoding))


def _document(path: Path, names: Sequence[str], folder: Path) -> Document:
    from lstmcli.render.reading.form_workbook import FormWorkbook
    from lstmcli.render.reading.forms import FormsCsv

    return FormWorkbook(folder, names) if path.suffix.lower() == ".xlsx" else FormsCsv(names)
