"""The table in docs/accuracy.md: `python benchmarks/accuracy.py DATA [MODEL]`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pages

import lstmcli
from lstmcli.inputs.datasets import load_dataset
from lstmcli.network.model import OTHER
from lstmcli.reading.evaluation import DigitEvaluation
from lstmcli.reading.pool import usable_cores

GENERATED = 1000  # images of each kind


def is_for_tuning(path: Path) -> bool:
    if path.parent.parent.name == "drawings":
        return path.name[0] in "ace"
    return int(re.findall(r"\d+", path.name)[0]) % 2 == 1


def sets(data: Path) -> Iterator[tuple[str, list[Any], list[int], bool]]:
    """Name, images, labels, and whether they are taken raw."""
    for name in "photos", "scans", "drawings", "letters":
        files = sorted(path for path in (data / "dev" / name).rglob("*") if path.is_file())
        for half, wanted in ("tuning half", True), ("other half", False):
            paths = [path for path in files if is_for_tuning(path) == wanted]
            labels = [OTHER if name == "letters" else int(path.parent.name) for path in paths]
            yield f"{name}, {half}", paths, labels, False
    mnist = load_dataset(str(data / "mnist" / "t10k-images-idx3-ubyte.gz"))
    digits, labels = list(mnist.sources()), mnist.labels.tolist()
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


def main(data: str, model_name: str = "default") -> None:
    model = lstmcli.load_model(model_name)
    print("| Data | Images | Accuracy | `ok` | Right when `ok` | Calibration error | `blank` |")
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
    check_forms(Path(data) / "forms", model)


if __name__ == "__main__":
    main(*sys.argv[1:])
