"""`lstmcli table`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.batch import Batch, Show, batch_options, record_printer
from lstmcli.cli.output import console, emit, report
from lstmcli.cli.saving import Document, check_output, saving
from lstmcli.errors import Error

if TYPE_CHECKING:
    import re

    from lstmcli.inputs.checks import Rule
    from lstmcli.inputs.pages import PageNumbers
    from lstmcli.results.pages import PageResult
    from lstmcli.results.tables import Cell

_FIELDS = ("path", "page", "table", "row", "column", "status", "text", "confidence", "reason")


def _columns(text: str) -> "PageNumbers":
    from lstmcli.readers.tables import parse_columns  # here, since --help loads no NumPy

    return parse_columns(text)


def _checks(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> object:
    from lstmcli.inputs.checks import parse_table_check

    rules = []
    for text in dict.fromkeys(texts):
        try:
            rules.append(parse_table_check(text))
        except Error as error:
            raise click.BadParameter(f"'{text[:80]}': {error.reason}.") from None
    return tuple(rules)


@click.command("table", short_help="Read every cell of each page's tables.")
@options.number_model
@options.formats("csv", "tsv", "jsonl")
@options.sheet
@options.overlay
@click.option(
    "--columns",
    callback=options.parsed_by(_columns),
    metavar="2-8,10",
    help="Read only these columns, counted from 1.",
)
@click.option(
    "--check",
    "checks",
    multiple=True,
    callback=_checks,
    metavar="EXPRESSION",
    help="A sum that must hold in each row, as 'sum(c2:c10) = c11', or in each column, as "
    "'sum(r2:r13) = r14'. May be given several times.",
)
@batch_options(
    default_pages="all", strict="every cell is ok, blank or words, and every check holds"
)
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
    checks: "tuple[Rule, ...]",
    pattern: "re.Pattern[str] | None",
    decimal: str | None,
    brackets: str | None,
    min_confidence: float | None,
    ink: str,
    force: bool,
) -> None:
    """Read the tables in each INPUT: a photo, a scan, a PDF, a folder of them, or - for stdin.

    Every cell is ok, unsure, blank or several. A table needs no lines. A sideways or upside-down
    page is turned by itself, unless you give --rotate.

    \b
    Examples:
      lstmcli table samples/tables/marks.jpg -o marks.xlsx
      lstmcli table sheets/ --review answers.csv -o marks.xlsx
      lstmcli table sheets/ --columns 3-6 --pattern '\\d\\d?' --overlay seen/
      lstmcli table register.pdf --pages 2-5 --format csv > register.csv
    """
    if output:
        check_output(output, force, batch)
    from lstmcli.cli.own_pictures import overlay_saver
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
        checks=checks,
        may_turn=rotate_source is click.core.ParameterSource.DEFAULT,
        keeps_pictures=output is not None and output.suffix.lower() == ".xlsx",
        keeps_photo=overlay is not None,
    )
    options.warn_if_unreachable(reader.model, min_confidence)
    why_empty = "no table was found"
    keeper = saving(output, force, partial(_document, output), why_empty) if output else None
    batch.run(reader, _with_notes(output_format), overlay_saver(overlay), keeper)


@contextmanager
def _with_notes(form: str) -> Iterator[Show]:
    def show(page: "PageResult[Cell]", alone: bool) -> None:
        _print_notes(page)
        print_page(page, alone)

    with _printer(form) as print_page:
        yield show


def _print_notes(page: "PageResult[Cell]") -> None:
    """What a grid cannot show goes to stderr, whatever the format."""
    from lstmcli.reasons import CHECK_FAILS, CHECK_UNFIT, GRID_IN_DOUBT, NO_TABLE

    for note in (*page.notes, *(why for why in page.readings[0].reasons if why == NO_TABLE)):
        report(f"{page.place}: {note}")
    for check in page.failed_checks:
        why = CHECK_FAILS(check.text, *check.sides) if check.members else CHECK_UNFIT(check.text)
        report(f"{page.place}: {why}")
    for number, doubt in page.doubts.items():
        report(f"{page.place}, table {number}: {GRID_IN_DOUBT(doubt)}")


@contextmanager
def _printer(form: str) -> Iterator[Show]:
    if form == "csv":
        from lstmcli.render.reading.grid_text import GridsCsv

        grids = GridsCsv(emit)
        yield lambda page, alone: grids.add(page)
    elif form == "rich":
        from lstmcli.render.reading import table as view
        from lstmcli.results.tables import tables_of

        screen, kinds = console(), Counter[str]()

        def show(page: "PageResult[Cell]", alone: bool) -> None:
            kinds.update(map(view.kind_of, page.readings))
            for table in tables_of(page):
                width = screen.width if screen.is_terminal else None
                screen.print(view.grid(table, width), soft_wrap=True)

        yield show
        screen.print(view.tally(kinds), soft_wrap=True)
    else:
        more = ("box", "rotate", "value", "unit", "words") * (form == "jsonl")
        with record_printer(form, _FIELDS + more) as print_records:
            yield print_records


def _document(path: Path, folder: Path) -> Document:
    from lstmcli.render.reading.grid_text import GridsCsv
    from lstmcli.render.reading.workbook import Workbook

    return Workbook(folder) if path.suffix.lower() == ".xlsx" else GridsCsv()
