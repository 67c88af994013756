"""Train one of the bundled models. README.md beside this file has the commands and the data.

Run it again with the same --work folder, and it goes on from its last checkpoint."""

import dataclasses
import gc
from pathlib import Path

import click
import numpy as np
import torch

from lstmcli import __version__
from lstmcli.inputs.datasets import load_dataset
from lstmcli.network.modelfile import load_model, save_model
from lstmcli.training.calibration import calibrate
from lstmcli.training.digit_lessons import DigitLessons, make_digits
from lstmcli.training.examples import Examples, split
from lstmcli.training.fresh import digit_model
from lstmcli.training.ink_lessons import InkLessons, ink_network
from lstmcli.training.layout_lessons import LayoutLessons, layout_network
from lstmcli.training.long_run import LongRun
from lstmcli.training.module import Network
from lstmcli.training.number_lessons import NumberLessons, number_network, quick_network
from lstmcli.training.recipes import DEFAULT
from lstmcli.training.samples import digit_examples, digit_samples
from lstmcli.training.sources import load_glyphs
from lstmcli.training.synthetic.lines import QUICK_KINDS

# Steps, the highest learning rate, and the steps whose weights are averaged. A long average of the
# reader's does better on real writing than its last weights do.
SCHEDULES = {
    "ink": (50_000, 4e-3, 300),
    "layout": (21_000, 4e-3, 300),
    "numbers": (72_000, 2.5e-3, 12_000),
    "quick": (62_000, 3e-3, 12_000),
    "default": (32_000, 3e-3, 300),
}
# Set on the tuning half of the real cells: generated ones are no guide to how sure to be.
NUMBERS_CALIBRATION = {"temperature": 1.0, "min_confidence": 0.96}


def digits(glyphs, mnist: str, cache: Path) -> tuple[Examples, Examples]:
    """For training and for calibration."""
    rng = np.random.default_rng(0)
    if not cache.exists():
        published = digit_samples(load_dataset(mnist, "train"), True, "auto", lambda *_: None)
        images, labels = make_digits(rng, glyphs, digit_examples(published))
        np.savez(cache, images=np.rint(images * 255).astype(np.uint8), labels=labels)
    with np.load(cache) as saved:
        examples = Examples(saved["images"] / np.float32(255), saved["labels"])
    return split(examples, np.random.default_rng(0))


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(SCHEDULES)))
@click.argument("data", nargs=-1, required=True)
@click.option("--work", type=Path, default="build/training", help="Holds the checkpoints.")
@click.option("--fonts", type=Path, default="/usr/share/fonts")
@click.option("--hands", type=Path, default="build/hands", help="Holds handwriting fonts.")
@click.option("--words", type=Path, default="/usr/share/dict")
@click.option("--steps", type=int, help="In place of the usual number.")
@click.option("--output", "-o", type=Path, help="In place of the bundled file.")
def main(name, data, work, fonts, hands, words, steps, output):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    work.mkdir(parents=True, exist_ok=True)
    glyphs = load_glyphs(list(data), fonts, hands, words, work / "glyphs.pickle")
    gc.freeze()  # or every collection would walk through all the glyphs
    usual_steps, learning_rate, averaged_steps = SCHEDULES[name]
    steps = steps or usual_steps
    provenance = {
        "made_by": f"lstmcli {__version__} weights/train.py",
        "generated_from": [Path(path).name for path in data],
        "steps": steps,
    }
    if name == "default":
        mnist = next((path for path in data if Path(path).is_dir()), data[0])  # the rest are files
        training, held_out = digits(glyphs, mnist, work / "digits.npz")
        network, lessons = Network(digit_model(DEFAULT, seed=0)), DigitLessons(training)
    elif name == "ink":
        network, lessons = ink_network(rng), InkLessons(glyphs)
    elif name == "layout":
        network, lessons = layout_network(rng), LayoutLessons(glyphs)
    elif name == "quick":
        network, lessons = quick_network(rng), NumberLessons(glyphs, QUICK_KINDS)
    else:
        network, lessons = number_network(rng), NumberLessons(glyphs)

    run = LongRun(network, work / f"{name}.pt", learning_rate, averaged_steps)
    for loss in run.train(lessons.loss, steps, seed=0):
        print(f"step {run.step} of {steps}: loss {loss:.4f}", flush=True)

    model = dataclasses.replace(run.average.to_model(), provenance=provenance)
    if name == "default":
        model = dataclasses.replace(calibrate(model, held_out), takes_second_opinion=True)
    elif name == "numbers":
        model = dataclasses.replace(model, quick=load_model(name).quick, **NUMBERS_CALIBRATION)
    elif name == "quick":  # which is a part of numbers
        name, quick = "numbers", dataclasses.replace(model, temperature=1.0)
        model = dataclasses.replace(load_model(name), quick=quick)
    save_model(model, output or Path(__file__).with_name(f"{name}.npz"))


if __name__ == "__main__":
    main()
