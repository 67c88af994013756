"""How well and how fast `form` reads: `python benchmarks/forms.py DATA [accuracy|speed|memory]`.

`accuracy` reads the stacks in DATA/stacks, and three generated ones that are harder: combs that
people misuse, times on a sparse card in steep photos, and single digits in pencil. Their digits
are MNIST's test set, which no model was trained on."""

import csv
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from data_sets import mnist_digits
from PIL import Image

import lstmcli
from lstmcli.inputs.pages import Page
from lstmcli.layout.forms import alignment, fields
from lstmcli.page.picture import open_picture
from lstmcli.pipeline import read_page
from lstmcli.readers.forms import FormReader
from lstmcli_samples import make_forms

PAGES = 20  # of each generated stack
PENCIL = (150, 150, 155)
COMBS = {name: field for name, field in make_forms.FIELDS.items() if field[2] == 3}
TIMES = {
    f"try_{n}": (f"Try {n}", (300, 520 + 110 * n, 700, 615 + 110 * n), "number")
    for n in range(1, 6)
}
GRADES = {
    f"q{n + 1}": (
        f"Q{n + 1}",
        (left := 280 + 260 * (n // 4), top := 640 + 90 * (n % 4), left + 62, top + 62),
        "number",
    )
    for n in range(12)
}


def real_hand(data: Path) -> make_forms.Hand:
    images, labels = mnist_digits(data)
    by_digit = [np.flatnonzero(np.equal(labels, digit)) for digit in range(10)]

    def glyph(character: str, height: float, rng: make_forms.Rng) -> Image.Image:
        if not character.isdigit():
            mark = make_forms.pen(character, height, rng)
            left, _, right, _ = mark.getbbox()
            return mark.crop((left, 0, right, mark.height))
        digit = Image.fromarray(images[rng.choice(by_digit[int(character)])])
        digit = digit.resize((round(1.4 * height),) * 2, Image.Resampling.BICUBIC)
        digit = digit.point(lambda level: 3 * (level - 130))  # a thinner pen
        left, _, right, _ = digit.getbbox()
        return digit.crop((left, 0, right, digit.height))

    def write(text: str, height: float, rng: make_forms.Rng) -> Image.Image:
        glyphs, gap = (
            [glyph(each, height, rng) for each in text],
            round(rng.uniform(0.05, 0.25) * height),
        )
        line, x = (
            Image.new("L", (sum(each.width + gap for each in glyphs), glyphs[0].height + 2)),
            0,
        )
        for each in glyphs:
            line.paste(each, (x, 0))
            x += each.width + gap
        return line

    return write


def misused(number: str, habit: int) -> str:
    """From the right, with zeros, with Xs, from the left, all in the first box, or across."""
    ways = [number.rjust(3), number.zfill(3), number.rjust(3, "X"), number.ljust(3, "-")]
    return [*ways, f"{number}||", f"{number}|"][habit]


def generate(kind: str, folder: Path, hand: make_forms.Hand) -> Path:
    """The template's picture is the first page as it was filled in, which is the harder case."""
    rng, rows = np.random.default_rng(1), []
    layout = {"misused": COMBS, "times": TIMES, "pencil": GRADES}[kind]
    (folder / "pages").mkdir(parents=True)
    for index in range(PAGES):
        if kind == "misused":
            counts = rng.integers(0, [100, 700, 20]).tolist()
            truth = [str(each) for each in [*counts, sum(counts)]]
            texts = [misused(each, index % 6) for each in truth]
        elif kind == "times":
            texts = truth = [f"{each:.3f}" for each in rng.uniform(6, 40, len(layout))]
        else:
            texts = truth = [str(each) for each in rng.integers(0, 10, len(layout))]
        colour, notes = (
            (PENCIL if kind == "pencil" else make_forms.BLUE),
            make_forms.NOTES * (kind != "times"),
        )
        page = make_forms.filled(
            dict(zip(layout, texts, strict=True)), rng, hand, colour, layout, notes
        )
        if not index:
            page.save(folder / "form.png")
        photo = make_forms.photograph(page, rng, *((0.16, 12, 30) if kind == "times" else ()))
        photo.rotate(90 * index, expand=True).save(folder / "pages" / f"{index}.jpg", quality=75)
        rows.append([f"{index}.jpg", *truth])
    checks = [make_forms.CHECK] * (kind == "misused")
    (folder / "form.toml").write_text(make_forms.template("form.png", layout, checks))
    with (folder / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["file", *layout], *rows])
    return folder


def is_right(field: lstmcli.Field, label: str) -> bool:
    """A comb that is all crossed through may be blank or 0."""
    text = re.sub(r"^0+(?=\d)", "", (field.text or "").replace(",", "."))
    return text == label or (label, field.status) == ("0", "blank")


def score(folder: Path) -> None:
    with (folder / "truth.csv").open() as file:
        truth = {row.pop("file"): row for row in csv.DictReader(file)}
    marks, passed = [], []
    for form in lstmcli.read_forms(
        folder / "form.toml", [folder / "pages" / name for name in truth]
    ):
        read = [
            (form.fields.get(name), label) for name, label in truth[Path(form.path).name].items()
        ]
        own = [
            (f and is_right(f, label), f and f.passes_strict) for f, label in read if label != "*"
        ]
        marks += [(bool(right), bool(ok)) for right, ok in own]
        passed += [all(right for right, _ in own)] * (form.status == "ok")
    right, ok = np.array(marks).T
    print(
        f"| {folder.name} | {len(marks)} | {right.mean():.1%} | {ok.mean():.1%} | "
        f"{np.count_nonzero(ok & ~right)} | {len(passed)} of {len(truth)} | {passed.count(False)} |"
    )


def accuracy(data: Path) -> None:
    print("| Stack | Fields | Right | `ok` | Wrongly | Pages `ok` | Wrongly |")
    for folder in sorted((data / "stacks").iterdir()):
        score(folder)
    with tempfile.TemporaryDirectory() as scratch:
        for kind in "misused", "times", "pencil":
            score(generate(kind, Path(scratch, kind), real_hand(data)))


def speed(data: Path) -> None:
    """In processor time, with the two kinds of run in turn."""
    folder = data / "stacks" / "tally"
    reader, aligning, reading = (
        FormReader.of(folder / "form.toml", lstmcli.load_model("numbers")),
        [],
        [],
    )
    for path in 2 * sorted((folder / "pages").iterdir()):
        with open_picture(path, reader.area) as picture:
            grey = fields.grey_view(picture, reader.area)
        start = time.process_time()
        alignment.align(reader.form.reference, grey)
        aligning.append((middle := time.process_time()) - start)
        read_page(reader, Page(path))
        reading.append(time.process_time() - middle)
    alone, whole = np.median(aligning), np.median(reading)
    print(f"A page takes {whole:.2f} s, which is {whole / alone:.2f} times its alignment alone.")


def memory(data: Path, counts: tuple[int, ...] = (50, 500)) -> None:
    folder = data / "stacks" / "tally"
    pages = sorted((folder / "pages").iterdir())
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "lstmcli", "form", "read", folder / "form.toml"]
            command += [*pages * (count // len(pages)), "-j", "1", "-o", f"{scratch}/forms.xlsx"]
            # GNU time, since a child of ours would count our own memory as its peak.
            done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, check=True)
            print(f"{count} pages: {int(done.stderr.split()[-1]) / 1024:.0f} MiB at most")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "speed": speed, "memory": memory}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
