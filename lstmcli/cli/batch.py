"""What the commands that read have in common: their options, the run, and the exit code."""

import dataclasses
import functools
import itertools
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from lstmcli.cli import options
from lstmcli.cli.output import console, emit, has_terminal, progress, report
from lstmcli.errors import Error

if TYPE_CHECKING:
    from rich.text import Text

    from lstmcli.inputs.boxes import TypedBox
    from lstmcli.inputs.pages import PageNumbers
    from lstmcli.pipeline import Reader
    from lstmcli.render.reading.saving import PictureSaver
    from lstmcli.results.pages import PageResult, R

Show = Callable[["PageResult[Any]", bool], None]  # and whether that page is the only one
Keep = Callable[["PageResult[Any]"], None]


def _page_numbers(text: str) -> "PageNumbers":
    from lstmcli.inputs.pages import PageNumbers  # here, since --help loads no NumPy

    return PageNumbers.parse(text)


def _region(text: str) -> "TypedBox":
    from lstmcli.inputs.boxes import TypedBox

    return TypedBox.parse(text)


def _is_stream(path: str) -> bool:
    return path == "-" or (
        os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    )


@dataclasses.dataclass(frozen=True)
class Batch:
    """The values of `batch_options`."""

    inputs: tuple[str, ...]
    files_from: str | None
    null: bool
    pages: "PageNumbers | None"
    rotate: int
    crop: "TypedBox | None"
    jobs: int | None
    strict: bool
    review: Path | None

    def __post_init__(self) -> None:
        if not self.inputs and self.files_from is None:
            raise click.UsageError("Name an image, a folder or -, or give --files-from.")
        if self.null and self.files_from is None:
            raise click.UsageError("-0 describes a list, so it needs --files-from.")
        if [*self.inputs, self.files_from].count("-") > 1:
            raise click.UsageError("Stdin can be read only once, so give - only once.")
        if self.review and ("-" in self.inputs or str(self.review) == "-"):
            raise click.UsageError("--review finds its answers by file name, so - cannot be one.")

    @property
    def _is_at_hand(self) -> bool:
        """Whether no input is a pipe, which may keep us waiting."""
        named = [*self.inputs, *filter(None, [self.files_from])]
        return not any(map(_is_stream, named))

    @property
    def _is_one_file(self) -> bool:
        is_one = len(self.inputs) == 1 and self.files_from is None
        return is_one and not os.path.isdir(self.inputs[0])

    def head_start(self) -> AbstractContextManager[None]:
        """For a worker, if it is plain already that there will be some."""
        if (self.jobs or 1) == 1 or self._is_one_file:
            return nullcontext()
        from lstmcli.pool import early_worker

        return early_worker("lstmcli.batch")

    def run(
        self,
        reader: "Reader[Any, Any, Any]",
        printer: AbstractContextManager[Show],
        saver: "PictureSaver | None" = None,
        keeper: AbstractContextManager[Keep] | None = None,
    ) -> NoReturn:
        """Read every page, but none that `saver` wrote. Each result goes to the file of `keeper`,
        to `saver` and to `printer`."""
        with printer as show, keeper or nullcontext(lambda page: None) as keep:
            code = self._exit_code_of_run(reader, show, saver, keep)
        sys.exit(code)

    def _exit_code_of_run(
        self, reader: "Reader[Any, Any, Any]", show: Show, saver: "PictureSaver | None", keep: Keep
    ) -> int:
        from lstmcli.batch import read_pages
        from lstmcli.cli.own_pictures import sources_of
        from lstmcli.inputs.pages import Selection
        from lstmcli.inputs.paths import listed_paths

        listed = [] if self.files_from is None else listed_paths(self.files_from, self.null)
        sources = sources_of(itertools.chain(self.inputs, listed), saver)
        selection = Selection(self.pages, self.rotate, self.crop)
        pages = selection.pages(sources)
        alone = False
        if self._is_one_file:
            first = list(itertools.islice(pages, 2))
            alone, pages = len(first) == 1, itertools.chain(first, pages)
        has_failed, passes_strict = False, True
        results_by_page = read_pages(reader, pages, 1 if alone else self.jobs, self._is_at_hand)
        # On a terminal the records are the progress, and a bar would be drawn through them.
        shows_bar = not (alone or sys.stdout.isatty())
        if self.review:
            from lstmcli.cli.review import reviewed
            from lstmcli.review.answers import Answers
            from lstmcli.review.applying import Review

            review = Review(Answers(self.review), reader, self.crop)
            results_by_page = reviewed(results_by_page, review, keep)
            shows_bar &= not has_terminal()  # the review has a bar of its own
        with closing(results_by_page), progress("Reading", None, shows_bar) as advance:
            for page in results_by_page:
                keep(page)
                passes_strict &= page.passes_strict
                for result in page.readings:
                    if result.status == "error":
                        has_failed = True
                        report(Error(str(result.reason), result.place))
                if saver:
                    saver.save(page)
                show(page, alone)
                advance()
        return 1 if has_failed else 3 if self.strict and not passes_strict else 0


def page_numbers(default: str | None) -> Callable[[options.Command], options.Command]:
    return click.option(
        "--pages",
        default=default,
        callback=options.parsed_by(_page_numbers),
        metavar="all|1,3-5",
        help=f"The pages of each PDF or TIFF. [default: {default or 'the first'}]",
    )


def batch_options(
    default_pages: str | None, strict: str = "every status is ok"
) -> Callable[[Callable[..., None]], Any]:
    """Adds the options that make a `Batch`, and passes it to the command as `batch`."""
    shared = [
        options.paths("inputs", metavar="INPUT..."),
        click.option(
            "--files-from",
            type=options.PATH,
            metavar="FILE|-",
            help="Read inputs from a list, one a line.",
        ),
        click.option(
            "-0", "--null", is_flag=True, help="The list's paths end in NUL, as -print0 makes."
        ),
        page_numbers(default_pages),
        click.option(
            "--rotate",
            type=click.Choice([0, 90, 180, 270]),
            default=0,
            help="Turn each page clockwise by this many degrees.",
        ),
        click.option(
            "--crop",
            callback=options.parsed_by(_region),
            metavar="L,T,R,B",
            help="Read only this part of the turned page, in pixels, or with % after each.",
        ),
        click.option(
            "--review",
            type=options.OUTPUT_PATH,
            metavar="ANSWERS.csv",
            help="Apply this file's answers. In a terminal, first ask about what is unsure, and "
            "add those answers to it.",
        ),
        options.jobs,
        click.option("--strict", is_flag=True, help=f"Exit with 3 unless {strict}."),
    ]

    def decorate(command: Callable[..., None]) -> Any:
        @functools.wraps(command)
        def with_batch(**values: Any) -> None:
            batch = Batch(*(values.pop(field.name) for field in dataclasses.fields(Batch)))
            with batch.head_start():
                command(batch=batch, **values)

        return functools.reduce(lambda inner, option: option(inner), reversed(shared), with_batch)

    return decorate


@contextmanager
def record_printer(form: str, fields: tuple[str, ...]) -> Iterator[Show]:
    """Prints these fields of each result as csv, tsv or jsonl."""
    from lstmcli.render.reading.records import format_record

    if form == "csv":
        emit(",".join(fields))
    yield lambda page, alone: emit(
        "\n".join(
            format_record(result, form, fields, sys.stdout.encoding) for result in page.readings
        )
    )


@contextmanager
def view_printer(
    one_image: "Callable[[R, int], Text]", one_line: "Callable[[R, int | None], Text]"
) -> Iterator[Show]:
    """From two views that take a result and a width. A line is shortened only for a terminal."""
    from lstmcli.render.listing import tally

    screen, statuses, is_a_list = console(), Counter[str](), True

    def show(page: "PageResult[R]", alone: bool) -> None:
        nonlocal is_a_list
        [result], is_a_list = page.readings, not alone
        statuses[result.status] += 1
        if result.status == "error" and sys.stdout.isatty():
            result = dataclasses.replace(result, reasons=())  # stderr has just shown it
        width = screen.width if screen.is_terminal else None
        view = one_image(result, screen.width) if alone else one_line(result, width)
        screen.print(view, soft_wrap=True)

    yield show
    if is_a_list:
        screen.print(tally(statuses))
