"""`lstmcli train`."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lstmcli import __version__
from lstmcli.cli import options
from lstmcli.cli.output import console, emit, progress, report
from lstmcli.errors import Error, require
from lstmcli.files import check_writable, deferred_signals
from lstmcli.text import printable

if TYPE_CHECKING:
    from lstmcli.inputs.datasets import Dataset
    from lstmcli.network.model import Model
    from lstmcli.training.digit_training import Trainer
    from lstmcli.training.samples import Sample
    from lstmcli.training.tuning import Tuner


@click.command("train", short_help="Train a model, or fine-tune one on your own handwriting.")
@options.paths("data", required=True)
@options.output("The model file to write.")
@click.option(
    "--recipe",
    "recipe_name",
    type=click.Choice(["default", "article", "tiny"]),
    default="default",
    help="Each is named for the bundled model that it makes.",
)
@click.option(
    "--init", type=options.PATH, metavar="MODEL", help="Fine-tune default, numbers or a model file."
)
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
    with the columns path and label, such as --review writes, or digits in MNIST's forms: IDX,
    .npz or a CSV of pixels. Ctrl-C stops early, and still writes the model.

    \b
    Examples:
      lstmcli train my-digits/ --init default -o mine.npz
      lstmcli train answers.csv --init numbers -o mine.npz
      lstmcli train train-images-idx3-ubyte.gz --recipe article -o small.npz
    """
    if init and units:
        raise click.UsageError("--units cannot go with --init, which keeps its model's size.")
    check_writable(output, force, inputs=data)
    require("torch", "train", "`train`")
    from lstmcli.inputs.datasets import load_dataset
    from lstmcli.network.modelfile import save_model
    from lstmcli.training.digit_training import Trainer
    from lstmcli.training.fresh import digit_model
    from lstmcli.training.recipes import RECIPES
    from lstmcli.training.samples import digit_examples
    from lstmcli.training.tuning import Tuner

    recipe = RECIPES[recipe_name]
    provenance: dict[str, Any] = {"made_by": f"lstmcli {__version__} train", "recipe": recipe_name}
    if init:
        start = _model_to_tune(init, recipe_name, raw)
        history = {key: value for key, value in start.provenance.items() if key[:1] != "_"}
        provenance["init"] = {"name": Path(init).name, "provenance": history}
    else:
        start = digit_model(dataclasses.replace(recipe, units=units or recipe.units), seed)
    datasets = [load_dataset(path, "train") for path in data]
    check_writable(output, force, inputs=(file for each in datasets for file in each.files))
    samples, provenance["data"] = _gather(datasets, start, raw, ink)
    provenance["seed"] = seed
    trainer: Trainer | Tuner
    if init:
        trainer = Tuner(start, samples, epochs, seed, distorts=recipe.augment)
    else:
        trainer = Trainer(start, digit_examples(samples), recipe, epochs, seed)
    del samples, datasets  # a large set is held twice until now
    with deferred_signals() as signals:
        try:
            _run(trainer, should_stop=lambda: bool(signals))
        finally:
            if trainer.steps_done:
                best = trainer.best()
                best = dataclasses.replace(best, provenance=provenance | best.provenance)
                save_model(best, output, force)
                emit(f"Wrote {printable(str(output))}: {_summary(best)}")
    if isinstance(trainer, Tuner):
        _compare(start, best, trainer.held_out, ink)


def _model_to_tune(name: str, recipe_name: str, raw: bool) -> "Model":
    from lstmcli.network.modelfile import load_model

    model = load_model(name)
    if model.takes.kind != "line":
        model.check_reads_digits()
    elif raw or recipe_name != "default":
        raise click.UsageError("--raw and --recipe are for a model of single digits.")
    else:
        model.check_reads_numbers()
    return model


def _gather(
    datasets: Sequence["Dataset"], model: "Model", raw: bool, ink: str
) -> tuple[list["Sample"], list[dict[str, Any]]]:
    """The samples, and what the model file will say of each data set."""
    from lstmcli.network.model import OTHER
    from lstmcli.training import samples as making

    reads_numbers, samples, provenances = model.takes.kind == "line", [], []
    # Counted by their labels, so that a bad one is refused before the work.
    total = sum(len(each.numbers if reads_numbers else each.labels) for each in datasets)
    with progress("Preparing", total) as advance:

        def done(count: int, problem: Error | None) -> None:
            advance(count)
            if problem:
                report(f"{problem} (left out)")

        for dataset in datasets:
            for note in dataset.notes:
                report(f"{dataset.path}: {note}")
            if reads_numbers:
                made = making.line_samples(dataset, model, ink, done)
            else:
                made = making.digit_samples(dataset, raw, ink, done)
                if model.outputs <= OTHER and not all(each.label.isdigit() for each in made):
                    report(f'{dataset.path}: this model has no class for "other" (left out)')
                    made = [each for each in made if each.label.isdigit()]
            samples += made
            provenances.append(making.provenance_of(dataset, made))
    counted = f"{len(samples):,} images; characters" if reads_numbers else "images"
    report(f"{counted} by class: {making.counts_by_class(samples)}")
    return samples, provenances


def _run(trainer: "Trainer | Tuner", should_stop: Callable[[], bool]) -> None:
    losses = []
    with progress("Training", trainer.total_steps) as advance:
        for step in trainer.steps():
            losses.append(step.loss)
            note = f"epoch {step.epoch}/{trainer.epochs}, loss {sum(losses) / len(losses):.3f}"
            advance(note=note)
            if step.validation:
                loss, accuracy = step.validation
                note += f"; validation loss {loss:.3f}, accuracy {accuracy:.2%}"
            if trainer.steps_done % (trainer.total_steps // trainer.epochs) == 0:
                # Tuning on a few images takes a great many epochs.
                if step.validation or (step.epoch - 1) % max(1, trainer.epochs // 5) == 0:
                    report(note)
                losses.clear()
            if should_stop():
                report("stopping, and saving the best weights so far")
                return


def _summary(model: "Model") -> str:
    calibration = f"temperature {model.temperature or 1}, unsure below {model.min_confidence}"
    if how := model.provenance.get("calibration"):
        return f"{calibration} ({how})"
    return f"validation accuracy {model.provenance['validation']['accuracy']:.2%}, {calibration}"


def _compare(old: "Model", new: "Model", held_out: Sequence["Sample"], ink: str) -> None:
    from lstmcli.render.reading.evaluation import side_by_side
    from lstmcli.training.comparison import compare

    with progress("Comparing", len(held_out)) as advance:
        comparison = compare(old, new, held_out, ink, advance)
    console().print(side_by_side(*comparison), soft_wrap=True)
    for warning in comparison.warnings:
        report(f"warning: {warning}")
    options.warn_if_unreachable(new, new.min_confidence)
