"""The tables in docs/accuracy.md: `python benchmarks/whole_numbers.py DATA [MODEL]`."""

import re
import sys
from pathlib import Path

import numpy as np
from data_sets import is_for_tuning, labelled, mnist_digits, unpacked
from pages import mixed_fraction

import lstmcli
from lstmcli.pool import usable_cores

# Whether only the digits are compared.
SETS = {"logbook": False, "cheques": True, "pen": False, "registers": True, "dotted": False}
BANDS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 1)


def is_right(text: str | None, label: str, digits_only: bool = False) -> bool:
    a, b = (
        re.sub(r"\D", "", t) if digits_only else t.replace(",", ".").replace(" ", "")
        for t in (text or "", label)
    )
    return a == b


def print_halves(name: str, paths: list[Path], results: list, right: np.ndarray) -> None:
    tuning = np.array([is_for_tuning(path) for path in paths])
    ok = np.array([result.status == "ok" for result in results])
    for half, part in ("tuning half", tuning), ("other half", ~tuning), ("all", tuning | True):
        shares = (f"{each.mean():.1%}" for each in (right[part], ok[part], right[part & ok]))
        print(f"| {name}, {half} | {part.sum():,} | {' | '.join(shares)} |", flush=True)


def main(data: Path, model_name: str = "numbers") -> None:
    def read(images: list, **options: str) -> list:
        return list(lstmcli.read_many(images, model_name, usable_cores(), **options))

    print("| Data | Images | Right | `ok` | Right when `ok` |\n| --- |" + " ---: |" * 4)
    scored, notes = [], []
    for name, digits_only in SETS.items():
        with unpacked(data, name) as rows:
            paths, labels = map(list, zip(*rows, strict=True))
            results = read(paths)
            right = [is_right(r.text, t, digits_only) for r, t in zip(results, labels, strict=True)]
            print_halves(name, paths, results, np.array(right))
            scored += zip((result.confidence or 0 for result in results), right, strict=True)
            if name == "logbook":
                pairs = zip(read(paths, pattern=r"\d\d"), labels, strict=True)
                bent = np.mean([r.status == "ok" and not is_right(r.text, t) for r, t in pairs])
                notes.append(rf"logbook with --pattern '\d\d', wrong and ok: {bent:.2%}")
    paths, labels = labelled(data, "photos")
    results = read(paths)
    right = [result.text == str(label) for result, label in zip(results, labels, strict=True)]
    print_halves("photos", paths, results, np.array(right))

    print("\n| Confidence | Images | Mean confidence | Right |\n| --- |" + " ---: |" * 3)
    confidences, rights = np.array(scored).T
    bands = np.digitize(confidences, BANDS[1:-1])
    for band in range(len(BANDS) - 1):
        inside = bands == band
        figures = (
            f"{inside.sum():,} | {confidences[inside].mean():.1%} | {rights[inside].mean():.1%}"
        )
        print(f"| {BANDS[band]} to {BANDS[band + 1]} | {figures} |")

    digits, labels = mnist_digits(data)
    rng = np.random.default_rng(0)
    fractions = [np.asarray(mixed_fraction(digits, labels, rng)) for _ in range(300)]
    for name, images in ("letters", labelled(data, "letters")[0]), ("fractions", fractions):
        notes.append(f"{name}, ok: {np.mean([r.status == 'ok' for r in read(images)]):.2%}")
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
