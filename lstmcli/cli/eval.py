"""`lstmcli eval`."""

import sys
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from lstmcli.cli import options
from lstmcli.cli.output import console, emit, progress, report

if TYPE_CHECKING:
    import re

    from lstmcli.evaluation import DigitEvaluation, NumberEvaluation
    from lstmcli.inputs.datasets import Dataset
    from lstmcli.pipeline import Reader


@click.command("eval", short_help="Score a model on labelled images.")
@click.argument("data", type=options.PATH)
@options.model
@options.formats("json")
@options.jobs
@options.min_confidence
@click.option("--digits-only", is_flag=True, help="Compare numbers without their . , - and /.")
@options.pattern
@options.raw
@options.ink
def command(
    data: str,
    model_name: str,
    output_format: str,
    jobs: int | None,
    min_confidence: float | None,
    digits_only: bool,
    pattern: "re.Pattern[str] | None",
    raw: bool,
    ink: str,
) -> None:
    """Score a model on DATA, reading each image as `predict` or `read` does.

    DATA is a folder or zip of folders named 0 to 9 (and other, for what is no digit), a CSV
    with the columns path and label, or digits in MNIST's forms: IDX, .npz or a CSV of pixels.
    For a few thresholds, it shows how many readings are left to review and how many wrong ones
    pass, to help you choose --min-confidence.

    \b
    Examples:
      lstmcli eval my-digits/
      lstmcli eval cells/labels.csv --model numbers
      lstmcli eval t10k-images-idx3-ubyte.gz --raw --format json
    """
    import json

    from lstmcli.evaluation import DigitEvaluation, NumberEvaluation
    from lstmcli.inputs.datasets import load_dataset
    from lstmcli.readers.digits import DigitReader
    from lstmcli.readers.numbers import NumberReader

    model = options.fitting_model(model_name, "default", "digit", "line")
    reads_numbers = model.takes.kind == "line"
    if reads_numbers and raw:
        raise click.UsageError("--raw is for a model of single digits.")
    if not reads_numbers:
        if digits_only or pattern:
            raise click.UsageError("--digits-only and --pattern need --model numbers.")
        model.check_reads_digits()
    dataset = load_dataset(data)
    for note in dataset.notes:
        report(f"{data}: {note}")
    options.warn_if_unreachable(model, min_confidence)
    threshold = model.min_confidence if min_confidence is None else min_confidence
    # The readers get no threshold, so that the evaluation can try several.
    if reads_numbers:
        reader, numbers = NumberReader(model, ink, 0, pattern), dataset.numbers
        summary = _score(dataset, numbers, reader, NumberEvaluation(digits_only, threshold), jobs)
    else:
        digit_reader, digits = DigitReader(model, raw, ink, 0), dataset.labels.tolist()
        summary = _score(dataset, digits, digit_reader, DigitEvaluation(threshold), jobs)
    if output_format == "json":
        emit(json.dumps(summary))
    else:
        from lstmcli.render.reading import evaluation as view

        console().print(view.report(summary), soft_wrap=True)
    if unreadable := summary["unreadable"]:
        first = unreadable[0]
        report(f"{first['path']}: {first['reason']} ({len(unreadable)} unreadable in all)")
        sys.exit(1)


def _score(
    dataset: "Dataset",
    labels: Sequence[Any],
    reader: "Reader[Any, Any, Any]",
    evaluation: "DigitEvaluation | NumberEvaluation",
    jobs: int | None,
) -> dict[str, Any]:
    from lstmcli.batch import read_all

    results = read_all(reader, dataset.pages(), jobs, are_at_hand=True)
    with closing(results), progress("Reading", len(labels)) as advance:
        for index, result in enumerate(results):
            line = dataset.rows[index].line if dataset.rows else None
            evaluation.add(dataset.name(index), labels[index], result, line)
            advance()
    return evaluation.summary()
