"""`lstmcli train`."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lstmcli import __version__
from lstmcli.cli import options
from lstmcli.cli.output import emit, progress, report
from lstmcli.errors import Error, require
from lstmcli.files import check_writable, deferred_signals
from lstmcli.text import printable

if TYPE_CHECKING:
    from lstmcli.network.model import Model
    from lstmcli.training.examples import Examples
    from lstmcli.training.loop import Trainer


@click.command("train", short_help="Train a model, or fine-tune one on your own handwriting.")
@click.argument("data", nargs=-1, required=True, type=options.PATH)
@options.output("The model file to write.")
@click.option(
    "--recipe",
    "recipe_name",
    type=click.Choice(["default", "article", "tiny"]),
    default="default",
    help="Each is named for the bundled model that it makes.",
)
@click.option("--init", type=options.PATH, metavar="MODEL", help="Fine-tune this model.")
@click.option("--units", type=click.IntRange(1, 1024), metavar="N", help="Units per LSTM layer.")
@click.option("--epochs", type=click.IntRange(min=1), metavar="N", help="Passes over the data.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="Random seed.")
@options.raw
@options.ink
@options.force
def command(
    data: tuple[str, ...],
    output: Path,
    recipe_name: str,
    init: str | None,
    units: int | None,
    epochs: int | None,
    seed: int,
    raw: bool,
    ink: str,
    force: bool,
) -> None:
    """Train a model on DATA, or fine-tune one. Needs the extra lstmcli[train].

    DATA is a folder or zip of folders named 0 to 9 (and other, for what is no digit), a CSV
    with the columns path and label, or digits in MNIST's forms: IDX, .npz or a CSV of pixels.
    Ctrl-C keeps the best weights so far.

    \b
    Examples:
      lstmcli train my-digits/ --init default -o mine.npz
      lstmcli train train-images-idx3-ubyte.gz --recipe article -o small.npz
    """
    if init and units:
        raise click.UsageError("--units cannot go with --init, which keeps its model's size.")
    check_writable(output, force, inputs=data)
    require("torch", "train", "`train`")
    from lstmcli.network.modelfile import load_model, save_model
    from lstmcli.training.loop import Trainer
    from lstmcli.training.network import fresh_model
    from lstmcli.training.recipes import RECIPES, for_fine_tuning

    recipe = RECIPES[recipe_name]
    provenance: dict[str, Any] = {"made_by": f"lstmcli {__version__} train", "recipe": recipe_name}
    if init:
        start, recipe = load_model(init), for_fine_tuning(recipe)
        start.check_reads_digits()
        history = {key: value for key, value in start.provenance.items() if key[:1] != "_"}
        provenance["init"] = {"name": Path(init).name, "provenance": history}
    else:
        start = fresh_model(dataclasses.replace(recipe, units=units or recipe.units), seed)
    examples, provenances = _gather(data, start, raw, ink)
    trainer = Trainer(start, examples, recipe, epochs, seed)
    with deferred_signals() as signals:
        try:
            _run(trainer, should_stop=lambda: bool(signals))
        finally:
            if trainer.steps_done:
                best = trainer.best()
                provenance |= {"data": provenances, "seed": seed, **best.provenance}
                save_model(dataclasses.replace(best, provenance=provenance), output, force)
                emit(
                    f"Wrote {printable(str(output))}: validation accuracy "
                    f"{provenance['validation']['accuracy']:.2%}, temperature {best.temperature}, "
                    f"unsure below {best.min_confidence}"
                )


def _gather(
    paths: tuple[str, ...], model: "Model", raw: bool, ink: str
) -> tuple["Examples", list[dict[str, Any]]]:
    from lstmcli.inputs.datasets import load_dataset
    from lstmcli.training.examples import join, prepare, provenance_of

    datasets = [load_dataset(path, "train") for path in paths]
    parts, provenances = [], []
    with progress("Preparing", sum(len(dataset.labels) for dataset in datasets)) as advance:

        def done(count: int, problem: Error | None) -> None:
            advance(count)
            if problem:
                report(f"{problem} (left out)")

        for dataset in datasets:
            for note in dataset.notes:
                report(f"{dataset.path}: {note}")
            examples = prepare(dataset, raw, ink, done)
            known = examples.labels < model.outputs
            if not known.all():
                report(f'{dataset.path}: this model has no class for "other" (left out)')
            parts.append(examples.take(known))
            provenances.append(provenance_of(dataset, parts[-1]))
    examples = join(*parts)
    report(f"images by class: {examples.counts_by_class()}")
    return examples, provenances


def _run(trainer: "Trainer", should_stop: Callable[[], bool]) -> None:
    losses = []
    with progress("Training", trainer.total_steps) as advance:
        for step in trainer.steps():
            losses.append(step.loss)
            note = f"epoch {step.epoch}/{trainer.epochs}, loss {sum(losses) / len(losses):.3f}"
            advance(note=note)
            if step.validation:
                loss, accuracy = step.validation
                report(f"{note}; validation loss {loss:.3f}, accuracy {accuracy:.2%}")
                losses.clear()
            if should_stop():
                report("stopping, and saving the best weights so far")
                return
