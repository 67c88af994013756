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

    DATA is a folder or zip of folders named 0 to 9 (and other, for what is no digit), an IDX
    images file with its labels beside it, or an .npz of images and labels.

    \b
    Examples:
      lstmcli eval my-digits/
      lstmcli eval t10k-images-idx3-ubyte.gz --raw --format json
    """
    import json

    from lstmcli.inputs.datasets import load_dataset
    from lstmcli.inputs.pages import Page
    from lstmcli.network.modelfile import load_model
    from lstmcli.reading.batch import read_all
    from lstmcli.reading.evaluation import Evaluation
    from lstmcli.reading.reader import Reader

    reader = Reader(load_model(model_name), raw, ink, min_confidence)
    reader.model.check_reads_digits()
    dataset = load_dataset(data)
    if dataset.unlabelled:
        report(f"{data}: {dataset.unlabelled} images have no label (left out)")
    evaluation = Evaluation()
    results = read_all(reader, map(Page, dataset.sources()), jobs)
    with closing(results), progress("Reading", len(dataset.labels)) as advance:
        for index, result in enumerate(results):
            evaluation.add(dataset.name(index), int(dataset.labels[index]), result)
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
