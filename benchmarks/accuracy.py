"""The tables in docs/accuracy.md: `python benchmarks/accuracy.py DATA [MODEL]`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pages
import traits
from data_sets import is_for_tuning, labelled, mnist_digits, unpacked

import lstmcli
from lstmcli.evaluation import DigitEvaluation
from lstmcli.inputs.datasets import load_dataset
from lstmcli.network.model import OTHER
from lstmcli.pool import usable_cores

GENERATED, WITH_A_TRAIT = 1000, 100  # images of each kind


def sets(data: Path) -> Iterator[tuple[str, list[Any], list[int], bool]]:
    """Name, images, labels, and whether they are taken raw."""
    for name in "photos", "scans", "drawings", "letters":
        files = dict(zip(*labelled(data, name), strict=True))
        for half, wanted in ("tuning half", True), ("other half", False):
            paths = [path for path in files if is_for_tuning(path) == wanted]
            yield f"{name}, {half}", paths, [files[path] for path in paths], False
    digits, labels = mnist_digits(data)
    yield "MNIST test, `--raw`", digits, labels, True
    yield "MNIST test, located", digits, labels, False
    usps = load_dataset(str(data / "usps-test.npz"))
    yield "USPS test", list(usps.sources()), usps.labels.tolist(), False

    rng, count = np.random.default_rng(0), GENERATED
    for name, inside, scribbled in (
        ("one digit", 1, False),
        ("empty", 0, False),
        ("two digits", 2, False),
        ("scribbled out", 1, True),
    ):
        boxes = [pages.form_box(digits[n::count][:inside], rng, scribbled) for n in range(count)]
        truth = labels[:count] if name == "one digit" else [OTHER] * count
        yield f"form box, {name}", [np.asarray(box) for box in boxes], truth, False
    truth = [n % 10 for n in range(count // 4)]
    yield "hard ruled pages", [pages.ruled_page(digit, rng) for digit in truth], truth, False


def row(name: str, summary: dict[str, Any]) -> str:
    count, statuses = summary["count"], summary["statuses"]
    shares = [summary[key] for key in ("accuracy", "ok_share", "ok_accuracy", "calibration_error")]
    if summary["other"]["count"]:
        shares = [None, summary["ok_share"], None, None]
    cells = ["" if share is None else f"{share:.2%}" for share in shares]
    return f"| {name} | {count:,} | {' | '.join(cells)} | {statuses['blank'] / count:.1%} |"


def check_forms(folder: Path, model: Any) -> None:
    """A file is `<form>.<digit>.<extension>`, or starts with the status that it should get."""
    statuses = {"blank": "blank", "several": "several", "bad": "error"}
    paths, wrong = sorted(folder.iterdir()), []
    for path, result in zip(paths, lstmcli.predict_many(paths, model), strict=True):
        expected = statuses.get(path.name.split("-")[0], path.name.split(".")[1])
        if expected != (str(result.digit) if result.status == "ok" else result.status):
            wrong.append(path.name)
    print(f"\nforms: {len(paths) - len(wrong)} of {len(paths)} as named", *wrong)


def awkward_sets(data: Path) -> Iterator[tuple[str, list[Any], list[int]]]:
    (digits, labels), rng = mnist_digits(data), np.random.default_rng(0)
    for trait in *traits.READABLE, *traits.NO_SINGLE_DIGIT:
        images, truth = zip(*traits.examples(trait, digits, labels, WITH_A_TRAIT, rng), strict=True)
        truth = truth if trait in traits.READABLE else [OTHER] * len(truth)
        yield trait.__name__.replace("_", " "), list(images), list(truth)
    for folder in sorted((data / "traits").iterdir()):
        paths = sorted(folder.iterdir())
        names = [path.name.split("-")[0] for path in paths]
        yield f"`traits/{folder.name}`", paths, [int(n) if n.isdigit() else OTHER for n in names]
    with unpacked(data, "logbook") as rows:
        paths = [path for path, label in rows if sum(map(str.isdigit, label)) > 1]
        yield "`logbook`, two or more digits", paths, [OTHER] * len(paths)


def print_traits(data: Path, model: Any) -> None:
    print("\n| Trait | Images | `ok` and right | `ok` and wrong | `blank` |")
    print("| --- |" + " ---: |" * 4)
    for name, images, labels in awkward_sets(data):
        results = list(lstmcli.predict_many(images, model, usable_cores()))
        ok, blank = (np.array([r.status == status for r in results]) for status in ("ok", "blank"))
        right = np.equal([result.digit for result in results], labels)
        cells = [f"{each.mean():.1%}" for each in (ok & right, ok & ~right, blank)]
        cells[0] = "" if set(labels) == {OTHER} else cells[0]
        print(f"| {name} | {len(labels):,} | {' | '.join(cells)} |", flush=True)


def main(data: str, model_name: str = "default") -> None:
    model = lstmcli.load_model(model_name)
    print("| Data | Images | Right | `ok` | Right when `ok` | Calibration error | `blank` |")
    print("| --- |" + " ---: |" * 6)
    both_halves = DigitEvaluation()
    for name, images, labels, raw in sets(Path(data)):
        evaluation = DigitEvaluation()
        both_halves = DigitEvaluation() if name.endswith("tuning half") else both_halves
        results = lstmcli.predict_many(images, model, usable_cores(), raw=raw)
        for label, result in zip(labels, results, strict=True):
            evaluation.add("", label, result)
            both_halves.add("", label, result)
        print(row(name, evaluation.summary()), flush=True)
        if name.endswith("other half"):
            print(row(name.replace("other half", "all"), both_halves.summary()))
    print_traits(Path(data), model)
    check_forms(Path(data) / "forms", model)


if __name__ == "__main__":
    main(*sys.argv[1:])
