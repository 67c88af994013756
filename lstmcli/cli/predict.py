"""`lstmcli predict`."""

import itertools
import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lstmcli.cli import options
from lstmcli.cli.output import console, emit, progress, report
from lstmcli.errors import Error

if TYPE_CHECKING:
    from lstmcli.network.model import Model
    from lstmcli.reading.result import Result


@click.command("predict", short_help="Read the digit in each image.")
@click.argument("inputs", nargs=-1, type=options.PATH, metavar="INPUT...")
@options.model
@options.formats("digit", "tsv", "csv", "jsonl")
@click.option(
    "--files-from", type=options.PATH, metavar="FILE|-", help="Read inputs from a list, one a line."
)
@click.option("-0", "--null", is_flag=True, help="The list's paths end in NUL, as -print0 makes.")
@options.jobs
@click.option("--states", is_flag=True, help="Give every number of the final h and c.")
@options.min_confidence
@click.option("--strict", is_flag=True, help="Exit with 3 unless every status is ok.")
@click.option(
    "--save-input",
    type=options.OUTPUT_PATH,
    metavar="DIR",
    help="Save each 28×28 that the model saw, as a new PNG in DIR.",
)
@options.raw
@options.ink
def command(
    inputs: tuple[str, ...],
    model_name: str,
    output_format: str,
    files_from: str | None,
    null: bool,
    jobs: int | None,
    states: bool,
    min_confidence: float | None,
    strict: bool,
    save_input: Path | None,
    raw: bool,
    ink: str,
) -> None:
    """Read the digit in each INPUT: a file, a folder of images, or - for stdin.

    Each gets one record, in order, with a status: ok, unsure, blank, several or error.

    \b
    Examples:
      lstmcli predict samples/7-ruled.jpg
      lstmcli predict samples/ --format csv > digits.csv
      find . -name '*.jpg' -print0 | lstmcli predict --files-from - -0 -f jsonl
    """
    _check_usage(inputs, files_from, null)
    from lstmcli.inputs.paths import expand, listed_paths
    from lstmcli.network.modelfile import load_model
    from lstmcli.reading.batch import read_all
    from lstmcli.reading.reader import Reader
    from lstmcli.render.saving import InputSaver

    reader = Reader(load_model(model_name), raw, ink, min_confidence)
    reader.model.check_reads_digits()
    saver = InputSaver(save_input) if save_input else None
    alone = len(inputs) == 1 and files_from is None and not os.path.isdir(inputs[0])
    paths = itertools.chain(inputs, [] if files_from is None else listed_paths(files_from, null))
    results = read_all(reader, expand(paths, skip=save_input), 1 if alone else jobs)
    show = _printer(output_format, reader.model, states, alone)
    counts: Counter[str] = Counter()
    # On a terminal the records are the progress, and a bar would be drawn through them.
    with closing(results), progress("Reading", None, not (alone or sys.stdout.isatty())) as advance:
        for result in results:
            counts[result.status] += 1
            if result.status == "error":
                report(Error(str(result.reason), result.path))
            elif output_format == "digit" and result.status == "ok" and result.reason:
                report(Error(result.reason, result.path))
            show(result)
            if saver:
                saver.save(result)
            advance()
    if output_format == "rich" and not alone:
        from lstmcli.render.prediction import tally

        console().print(tally(counts))
    sys.exit(1 if counts["error"] else 3 if strict and counts["ok"] < counts.total() else 0)


def _check_usage(inputs: tuple[str, ...], files_from: str | None, null: bool) -> None:
    if not inputs and files_from is None:
        raise click.UsageError("Name an image, a folder or -, or give --files-from.")
    if null and files_from is None:
        raise click.UsageError("-0 describes a list, so it needs --files-from.")
    if [*inputs, files_from].count("-") > 1:
        raise click.UsageError("Stdin can be read only once, so give - only once.")


def _printer(form: str, model: "Model", states: bool, alone: bool) -> Callable[["Result"], None]:
    if form != "rich":
        from lstmcli.render.records import CSV_HEADER, record

        if form == "csv":
            emit(CSV_HEADER)
        return lambda result: emit(record(result, form, states, sys.stdout.encoding))
    from lstmcli.render.prediction import one_image, one_line

    screen = console()

    def show(result: "Result") -> None:
        if result.status == "error" and sys.stdout.isatty():
            result = replace(result, reason=None)  # stderr has just shown it
        if not alone:
            screen.print(one_line(result, states, screen.width), soft_wrap=True)
        else:
            view = one_image(result, model, states, screen.width, screen.options.ascii_only)
            screen.print(view, soft_wrap=True)

    return show
