"""The figures in docs/training.md: `python benchmarks/fine_tuning.py DATA [PART...]`.

The parts are numbers, digits and swap. It exits with 1 if a target is missed."""

import json
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from click.testing import CliRunner

import lstmcli
from lstmcli.cli.main import cli
from lstmcli.inputs.datasets import load_dataset
from lstmcli.network.scores import scores

SEEDS = 10
Target = tuple[str, bool]


def command(*arguments: object) -> str:
    """In this process, so that PyTorch is loaded once."""
    done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def evaluate(data: Path, model: object, *options: str) -> dict[str, Any]:
    return json.loads(command("eval", data, "-m", model, "-f", "json", "-j", 1, *options))


def halves(archive: Path, work: Path) -> dict[str, Path]:
    """Labels files for the odd-numbered images, on which the settings were chosen, and the rest."""
    with zipfile.ZipFile(archive) as zipped:
        zipped.extractall(work / archive.stem)
    [labels] = (work / archive.stem).rglob("labels.csv")
    header, *rows = labels.read_text().splitlines()
    files = {"tuning half": labels.with_name("odd.csv"), "other half": labels.with_name("even.csv")}
    for remainder, path in zip((1, 0), files.values(), strict=True):
        own = [row for row in rows if int(row.partition(".")[0]) % 2 == remainder]
        path.write_text("\n".join([header, *own]))
    return files


def counts(summary: dict[str, Any]) -> np.ndarray:
    """Images, errors, ok, and wrong and ok."""
    count, ok = summary["count"], summary["statuses"]["ok"]
    wrong_ok = ok * (1 - (summary["ok_accuracy"] or 0))
    return np.rint([count, count * (1 - summary["accuracy"]), ok, wrong_ok]).astype(int)


def print_row(name: str, old: np.ndarray, new: np.ndarray) -> None:
    """Each cell goes from the old model to the tuned one."""
    both = [
        (f"{n[1]:,}", f"{n[2] / n[0]:.1%}", f"{1 - n[3] / max(1, n[2]):.1%}") for n in (old, new)
    ]
    cells = map(" to ".join, zip(*both, strict=True))
    print(f"| {name} | {old[0]:,} | {' | '.join(cells)} |", flush=True)


def numbers(data: Path, work: Path) -> Iterator[Target]:
    tuned, own = work / "numbers.npz", data / "numbers" / "logbook-own.zip"
    subprocess.run(
        [sys.executable, "-m", "lstmcli", "train", own, "--init", "numbers", "-o", tuned],
        check=True,
    )
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print("\n| Data | Images | Errors | `ok` | Right when `ok` |\n| --- |" + " ---: |" * 4)
    total = np.zeros((2, 4), int)
    for half, labels in halves(data / "numbers" / "logbook.zip", work).items():
        total += (both := [counts(evaluate(labels, model)) for model in ("numbers", tuned)])
        print_row(f"logbook, {half}", *both)
    print_row("logbook, all", *total)
    for name, options in ("cheques", ["--digits-only"]), ("pen", []):
        labels = halves(data / "numbers" / f"{name}.zip", work)["other half"]
        both = [counts(evaluate(labels, model, *options)) for model in ("numbers", tuned)]
        print_row(f"{name}, other half", *both)
    (_, before, _, _), (_, after, ok, wrong_ok) = total
    yield f"{1 - after / before:.1%} fewer errors on logbook; wanted 20%", after <= 0.8 * before
    yield f"{1 - wrong_ok / ok:.2%} right when ok; wanted 98%", wrong_ok <= 0.02 * ok
    yield f"{seconds:.0f} s of processor time to train; wanted under 180", seconds < 180


def on_mnist(model: object, images: np.ndarray, labels: np.ndarray) -> tuple[float, float, int]:
    """Accuracy, the share that is ok, and the wrong ones among those, as `eval --raw` has them."""
    model = lstmcli.load_model(str(model))
    digits = scores(model, lstmcli.forward(model, images / np.float32(255)))[:, :10]
    right, ok = digits.argmax(axis=1) == labels, digits.max(axis=1) >= model.min_confidence
    return right.mean(), ok.mean(), int((ok & ~right).sum())


def mnist(data: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    dataset = load_dataset(str(data / "mnist" / f"{part}-images-idx3-ubyte.gz"))
    return dataset.squares, dataset.labels


def small_sets(data: Path, work: Path) -> Iterator[Path]:
    """Of 20 to 100 photos. A third, or all that there are, are ones that `default` is not sure
    of or gets wrong. Even seeds take the rest from one writer, and odd ones from any."""
    paths = np.array(sorted((data / "dev" / "photos").glob("*/w?[13579]-*")))
    results = list(lstmcli.predict_many(paths))
    labels = np.array([int(path.parent.name) for path in paths])
    is_hard = np.array([r.status != "ok" for r in results]) | ([r.digit for r in results] != labels)
    writers = np.array([path.name[:3] for path in paths])
    for seed, size in enumerate(np.linspace(20, 100, SEEDS).astype(int)):
        rng = np.random.default_rng(seed)
        hard = rng.permutation(np.flatnonzero(is_hard))[: size // 3]
        rest = rng.permutation(np.flatnonzero(~is_hard))
        if seed % 2 == 0:
            rest = rest[np.argsort(writers[rest] != rng.choice(writers), kind="stable")]
        rows = [f"{paths[n].resolve()},{labels[n]}" for n in [*hard, *rest][:size]]
        (listing := work / f"digits-{seed}.csv").write_text("\n".join(["path,label", *rows]))
        yield listing


def digits(data: Path, work: Path) -> Iterator[Target]:
    test = mnist(data, "t10k")
    before, runs = on_mnist("default", *test), []
    print("\n| Tuned on | MNIST accuracy | `ok` | Wrong and `ok` |\n| --- |" + " ---: |" * 3)
    print("| nothing | {:.2%} | {:.2%} | {} |".format(*before))
    for seed, listing in enumerate(small_sets(data, work)):
        tuned = listing.with_suffix(".npz")
        command("train", listing, "--init", "default", "--seed", seed, "-o", tuned)
        runs.append(on_mnist(tuned, *test))
        size = len(listing.read_text().splitlines()) - 1
        print("| {} photos | {:.2%} | {:.2%} | {} |".format(size, *runs[-1]), flush=True)
    accuracy, ok, _ = np.min(runs, axis=0)
    yield f"every run keeps {ok:.2%} of MNIST ok; wanted 93%", ok >= 0.93
    lost = round(100 * (before[0] - accuracy), 2)
    yield f"no run loses more than {lost} points on MNIST; wanted 0.4", lost <= 0.4


def swap(data: Path, work: Path) -> Iterator[Target]:
    swapped = np.array([0, 1, 2, 8, 4, 5, 6, 7, 3, 9])
    images, labels = mnist(data, "train")
    np.savez(work / "swap.npz", images=images[:3000], labels=swapped[labels[:3000]])
    print("\n" + command("train", work / "swap.npz", "--init", "default", "-o", work / "38.npz"))
    images, labels = mnist(data, "t10k")
    is_swapped = np.isin(labels, [3, 8])
    for name, part in ("3s and 8s", is_swapped), ("other digits", ~is_swapped):
        accuracy, ok, _ = on_mnist(work / "38.npz", images[part], swapped[labels[part]])
        yield f"after the swap, {accuracy:.2%} of {name} are right, {ok:.2%} ok", accuracy >= 0.95


def main(data: str, *names: str) -> None:
    parts = {part.__name__: part for part in (numbers, digits, swap)}
    with tempfile.TemporaryDirectory() as work:
        targets = [each for name in names or parts for each in parts[name](Path(data), Path(work))]
    print("", *(f"{'met' if is_met else 'MISSED'}: {text}" for text, is_met in targets), sep="\n")
    sys.exit(not all(is_met for _, is_met in targets))


if __name__ == "__main__":
    main(*sys.argv[1:])
