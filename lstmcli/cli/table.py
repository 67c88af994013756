"""`lstmcli table`."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.batch import Batch, batch_options, record_printer
from lstmcli.cli.output import console, emit, report
from lstmcli.errors import Error

if TYPE_CHECKING:
    import re

    from lstmcli.inputs.pages import PageNumbers
    from lstmcli.results import Cell, PageResult

Show = Callable[["PageResult[Cell]"], None]
_FIELDS = ("path", "page", "table", "row", "column", "status", "text", "confidence", "reason")


def _columns(text: str) -> "PageNumbers":
    from lstmcli.readers.tables import parse_columns  # here, since --help loads no NumPy

    return parse_columns(text)


@click.command("table", short_help="Read every cell of each page's tables.")
@options.number_model
@options.formats("csv", "tsv", "jsonl")
@click.option(
    "--output",
    "-o",
    type=options.OUTPUT_PATH,
    metavar="FILE",
    help="Write the grids to FILE.xlsx or FILE.csv.",
)
@click.option(
    "--overlay",
    type=options.OUTPUT_PATH,
    metavar="DIR",
    help="Save each page as a new PNG in DIR, with its cells and readings drawn on it.",
)
@click.option(
    "--columns",
    callback=options.parsed_by(_columns),
    metavar="2-8,10",
    help="Read only these columns, counted from 1.",
)
@batch_options(default_pages="all", strict="every cell is ok, blank or words")
@options.pattern
@options.decimal
@options.brackets
@options.min_confidence
@options.ink
@options.force
def command(
    batch: Batch,
    model_name: str,
    output_format: str,
    output: Path | None,
    overlay: Path | None,
    columns: "PageNumbers | None",
    pattern: "re.Pattern[str] | None",
    decimal: str | None,
    brackets: str | None,
    min_confidence: float | None,
    ink: str,
    force: bool,
) -> None:
    """Read the tables in each INPUT: a photo, a scan, a PDF, a folder of them, or - for stdin.

    Every cell is ok, unsure, blank or several. A page with no ruled table is read by its lines of
    writing. A sideways or upside-down page is turned by itself, unless you give --rotate.

    \b
    Examples:
      lstmcli table samples/tables/marks.jpg -o marks.xlsx
      lstmcli table sheets/ --review answers.csv -o marks.xlsx
      lstmcli table sheets/ --columns 3-6 --pattern '\\d\\d?' --overlay seen/
      lstmcli table register.pdf --pages 2-5 --format csv > register.csv
    """
    if output and output.suffix.lower() not in (".csv", ".xlsx"):
        raise click.BadParameter("the name must end in .xlsx or .csv.", param_hint="'--output'")
    if output and batch.review and os.path.realpath(output) == os.path.realpath(batch.review):
        raise click.UsageError("-o would replace the answers of --review; give it another name.")
    from lstmcli.files import check_writable
    from lstmcli.quantities import Convention
    from lstmcli.readers.tables import TableReader

    rotate_source = click.get_current_context().get_parameter_source("rotate")
    reader = TableReader(
        options.fitting_model(model_name, "numbers", "line"),
        ink,
        min_confidence,
        pattern,
        columns,
        convention=Convention(decimal, brackets),
        may_turn=rotate_source is click.core.ParameterSource.DEFAULT,
        keeps_pictures=output is not None and output.suffix.lower() == ".xlsx",
        keeps_photo=overlay is not None,
    )
    options.warn_if_unreachable(reader.model, min_confidence)
    if output:
        check_writable(output, force, [*batch.inputs, *filter(None, [batch.files_from])])
    with ExitStack() as stack:
        shows = [_overlay_saver(overlay)] if overlay else []
        shows += [stack.enter_context(_grid_file(output, force))] if output else []
        shows += [_print_notes, stack.enter_context(_printer(output_format))]

        def show(page: "PageResult[Cell]", alone: bool) -> None:
            for each in shows:
                each(page)

        outcome = batch.run(reader, show, skip=overlay)
    sys.exit(outcome.exit_code)


def _print_notes(page: "PageResult[Cell]") -> None:
    """What a grid cannot show goes to stderr, whatever the format."""
    from lstmcli.reasons import GRID_IN_DOUBT, NO_TABLE

    for note in (*page.notes, *(why for why in page.readings[0].reasons if why == NO_TABLE)):
        report(f"{page.place}: {note}")
    for number, doubt in page.doubts.items():
        report(f"{page.place}, table {number}: {GRID_IN_DOUBT(doubt)}")


@contextmanager
def _printer(form: str) -> Iterator[Show]:
    if form == "csv":
        yield _csv_writer(emit)
    elif form == "rich":
        from lstmcli.render.reading import table as view

        screen, kinds = console(), Counter[str]()

        def show(page: "PageResult[Cell]") -> None:
            kinds.update(map(view.kind_of, page.readings))
            for table in page.tables:
                width = screen.width if screen.is_terminal else None
                screen.print(view.grid(table, width), soft_wrap=True)

        yield show
        screen.print(view.tally(kinds), soft_wrap=True)
    else:
        more = ("box", "rotate", "value", "unit", "words") * (form == "jsonl")
        records = record_printer(form, _FIELDS + more)
        yield lambda page: records(page, False)


def _csv_writer(write_line: Callable[[str], None]) -> Show:
    from lstmcli.render.reading.grid_text import as_csv

    between = ""

    def show(page: "PageResult[Cell]") -> None:
        nonlocal between
        for table in page.tables:
            write_line(between + as_csv(table))
            between = "\n"

    return show


@contextmanager
def _grid_file(path: Path, force: bool) -> Iterator[Show]:
    """Written at the end, and only if there was a table, so that a failed run replaces nothing."""
    import tempfile

    from lstmcli.files import write_atomically

    contents = b""
    if path.suffix.lower() == ".csv":
        lines: list[str] = []
        yield _csv_writer(lines.append)
        contents = "".join(f"{line}\n" for line in lines).encode()
    else:
        from lstmcli.render.reading.workbook import Workbook

        with tempfile.TemporaryDirectory(prefix="lstmcli-") as folder:
            book = Workbook(Path(folder))
            yield lambda page: book.add(page.tables)
            for note in book.notes.values():
                report(f"{path}: {note}")
            contents = b"" if book.is_empty else book.finish()
    if not contents:
        raise Error("was not written, since no table was found", path)
    write_atomically({path: contents}, force)
    report(f"wrote {path}")


def _overlay_saver(folder: Path) -> Show:
    from lstmcli.render.reading.overlay import overlay
    from lstmcli.render.reading.saving import PictureSaver

    saver = PictureSaver(folder, "--overlay")

    def show(page: "PageResult[Cell]") -> None:
        if drawn := overlay(page):
            saver.save(drawn, page.readings[0])

    return show
