"""`lstmcli eval`."""

import sys
from contextlib import closing

import click

from lstmcli.cli import options
from lstmcli.cli.output import console, emit, progress, report


@click.command("eval", short_help="Score a model on labelled images.")
@click.argument("data", type=options.PATH)
@options.model
@options.formats("json")
@options.jobs
@options.min_confidence
@options.raw
@options.ink
def command(
    data: str,
    model_name: str,
    output_format: str,
    jobs: int | None,
    min_confidence: float | None,
    raw: bool,
    ink: str,
) -> None:
    """Score a model on DATA, reading each image as `predict` does.

    DATA is a folder or zip of folders named 0 to 9 (and other, for what is no digit), a CSV
    with the columns path and label, or digits in MNIST's forms: IDX, .npz or a CSV of pixels.

    \b
    Examples:
      lstmcli eval my-digits/
      lstmcli eval scans/labels.csv
      lstmcli eval t10k-images-idx3-ubyte.gz --raw --format json
    """
    import json

    from lstmcli.inputs.datasets import load_dataset
    from lstmcli.network.modelfile import load_model
    from lstmcli.reading.batch import read_all
    from lstmcli.reading.evaluation import Evaluation
    from lstmcli.reading.reader import Reader

    reader = Reader(load_model(model_name), raw, ink, min_confidence)
    reader.model.check_reads_digits()
    dataset = load_dataset(data)
    for note in dataset.notes:
        report(f"{data}: {note}")
    evaluation, labels = Evaluation(), dataset.labels.tolist()
    results = read_all(reader, dataset.pages(), jobs)
    with closing(results), progress("Reading", len(labels)) as advance:
        for index, result in enumerate(results):
            line = dataset.rows[index].line if dataset.rows else None
            evaluation.add(dataset.name(index), labels[index], result, line)
            advance()
    summary = evaluation.summary()
    if output_format == "json":
        emit(json.dumps(summary))
    else:
        from lstmcli.render import evaluation as view

        console().print(view.report(summary), soft_wrap=True)
    if unreadable := summary["unreadable"]:
        first = unreadable[0]
        report(f"{first['path']}: {first['reason']} ({len(unreadable)} unreadable in all)")
        sys.exit(1)
