"""The figures for tables, in docs/accuracy.md and docs/speed.md. Linux only.

`python benchmarks/tables.py DATA [SECTION...]`"""

import csv
import io
import itertools
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import sheets
from data_sets import mnist_digits, unpacked
from PIL import Image

import lstmcli
from lstmcli.training.synthetic.glyphs import Glyphs, trace_digits

SETS = "yearbook", "reports", "logbooks", "marks", "scores", "sudoku", "newspaper"
BLOCKS = "yearbook", "reports", "logbooks"  # whose truth is only a part of the table
TABLE = [sys.executable, "-m", "lstmcli", "table", "--jobs", "1", "--format", "tsv"]
PEER = [sys.executable, Path(__file__).with_name("table_peer.py")]
GENERATED, ROUNDS = 20, 5  # photos of each kind, and races against the peer
# A share's name, its part and its whole.
SHARES = {
    "Right shape": ("shape", "photo"),
    "Right": ("number right", "number"),
    "`ok`": ("number ok", "number"),
    "Right when `ok`": ("ok right", "ok"),
    "Empty is `blank`": ("empty right", "empty"),
    "Number is `blank`": ("number blank", "number"),
}

Truth = list[list[str]]  # "" is empty, "#" is no number, and "*" is not scored
Grid = list[list[tuple[str, str]]]  # each cell's status and text
Lines = Iterator[list[object]]


def plain(text: str) -> str:
    """A comma is as good as a point, unless it may mark thousands."""
    return re.sub(r",(?!\d{3}(?!\d))", ".", text.replace(" ", ""))


def shifts(truth: Truth, grid: Grid) -> list[tuple[int, int]]:
    """The smallest, and the one on which most numbers agree, since a truth may be only a block."""
    places = defaultdict(list)
    for row, column in np.ndindex(np.shape(grid)[:2] if grid else (0, 0)):
        places[plain(grid[row][column][1])].append((row, column))
    votes = Counter(
        (r - row, c - column)
        for row, column in np.ndindex(np.shape(truth))
        if truth[row][column]
        for r, c in places[plain(truth[row][column])]
    )
    return [*itertools.product((0, 1, -1), repeat=2), *(shift for shift, _ in votes.most_common(1))]


def counts_for(truth: Truth, grid: Grid, shift: tuple[int, int]) -> Counter[str]:
    counts = Counter(photo=1, shape=int(np.shape(grid)[:2] == np.shape(truth)))
    found = {(r, c): cell for r, row in enumerate(grid) for c, cell in enumerate(row)}
    for row, column in np.ndindex(np.shape(truth)):
        if (label := truth[row][column]) == "*":
            continue
        status, text = found.get((row + shift[0], column + shift[1]), ("missing", ""))
        kind = {"": "empty", "#": "words"}.get(label[:1], "number")
        is_right = {
            "empty": status == "blank",
            "words": status != "ok",
            "number": plain(text) == plain(label),
        }[kind]
        counts.update([kind, status, f"{kind} {status}"])
        counts.update(["right", f"{kind} right", f"{status} right"] * is_right)
    return counts


def score(photos: Iterable[tuple[Truth, list[Grid]]]) -> list[object]:
    """A photo's best table counts, with the truth laid where it fits best, in one piece."""
    total: Counter[str] = Counter()
    for truth, grids in photos:
        tries = (counts_for(truth, g, shift) for g in grids or [[]] for shift in shifts(truth, g))
        total.update(max(tries, key=lambda counts: counts["right"]))
    shares = (f"{total[a] / total[b]:.1%}" if total[b] else "" for a, b in SHARES.values())
    return [total["photo"], *shares]


def ours(source: Path | Image.Image) -> list[Grid]:
    tables = lstmcli.read_tables(source, pages="1")
    return [[[(c.status, c.text or "") for c in row] for row in each.rows] for each in tables]


def photos_of(data: Path, name: str) -> dict[Path, Truth]:
    paths = sorted(path for path in (data / "tables" / name).iterdir() if path.suffix != ".csv")
    return {p: list(csv.reader(p.with_suffix(".csv").read_text().splitlines())) for p in paths}


def accuracy(data: Path) -> Lines:
    yield ["Set", "Pages", *SHARES]
    for name in SETS:
        photos = photos_of(data, name).items()
        count, shape, *rest = score((truth, ours(path)) for path, truth in photos)
        yield [f"`{name}`", count, "" if name in BLOCKS else shape, *rest]


def generated(data: Path) -> Lines:
    """From even seeds; the odd ones were for tuning."""
    digits, labels = (each[:1000] for each in mnist_digits(data))
    pictures = [image.crop(image.getbbox()) for image in map(Image.fromarray, digits)]
    glyphs = Glyphs({"test": trace_digits(pictures, labels)})
    for kind in sheets.KINDS:
        made = (sheets.make(kind, 2 * n, glyphs) for n in range(GENERATED))
        read = ((truth, ours(Image.open(io.BytesIO(jpeg)))) for jpeg, truth in made)
        yield [f"Generated: {kind}", *score(read)]


def timed(*command: object) -> tuple[float, str]:
    """Seconds of one core from start to exit, and the output."""
    core, before = [min(os.sched_getaffinity(0))], resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output(
        list(map(str, command)), text=True, preexec_fn=lambda: os.sched_setaffinity(0, core)
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]), output


def speed(data: Path) -> Lines:
    photos = photos_of(data, "marks")
    races = [(timed(*PEER, *photos), timed(*TABLE, *photos)) for _ in range(ROUNDS)]
    theirs = (
        [[[("ok" if text else "blank", text) for text in row] for row in rows] for rows in tables]
        for tables in map(json.loads, races[0][0][1].splitlines())
    )
    yield ["`marks`, by the peer", *score(zip(photos.values(), theirs, strict=True))]
    seconds = [(peer, own) for (peer, _), (own, _) in races]
    peer, own = map(statistics.median, zip(*seconds, strict=True))
    ratio = statistics.median(a / b for a, b in seconds)
    yield ["Speed on `marks`, against the peer", f"{ratio:.2f}× ({own:.1f} s and {peer:.1f} s)"]


def cells(data: Path) -> Lines:
    read = [*TABLE[:3], "read", *TABLE[4:]]
    with unpacked(data, "logbook") as rows:
        commands = [*TABLE, data / "tables" / "yearbook"], [*read, rows[0][0].parent]
        rounds = [[timed(*command) for command in commands] for _ in range(3)]
    costs = [[1000 * spent / records.count("\n") for spent, records in pair] for pair in rounds]
    cell, crop = map(statistics.median, zip(*costs, strict=True))
    yield [
        "Time for a cell of the yearbook, against `read` on a logbook's crop",
        f"{statistics.median(a / b for a, b in costs):.2f}× ({cell:.1f} ms, {crop:.1f} ms)",
    ]


def peak(*arguments: object) -> float:
    """MiB. GNU time, since a child of ours would count our own memory as its peak."""
    command = ["time", "-f", "%M", *TABLE, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr.split()[-1]) / 1024


def memory(data: Path) -> Lines:
    """Each run writes a workbook."""
    sample = Image.open(Path(__file__).parent.parent / "samples" / "tables" / "marks.jpg")
    with tempfile.TemporaryDirectory() as name:
        folder, peaks = Path(name), []
        large = Image.open(data / "tables" / "scores" / "3.jpg").resize((3464, 4619))
        large.save(folder / "large.jpg")
        used = peak(folder / "large.jpg", "-o", folder / "large.xlsx", "--overlay", folder)
        yield ["Peak memory on a 16-megapixel photo of `scores`", f"{used:.0f} MiB"]
        for count in 20, 200:
            pdf = folder / f"{count}.pdf"
            sample.save(pdf, save_all=True, append_images=[sample] * (count - 1), resolution=200)
            peaks.append(peak(pdf, "-o", pdf.with_suffix(".xlsx")))
    few, many = peaks
    yield [
        "Peak memory for a PDF of 200 pages of the sample, against 20",
        f"{many / few:.2f}× ({many:.0f} MiB, against {few:.0f} MiB)",
    ]


SECTIONS = {job.__name__: job for job in (accuracy, generated, speed, cells, memory)}

if __name__ == "__main__":
    for section in sys.argv[2:] or SECTIONS:
        for line in SECTIONS[section](Path(sys.argv[1])):
            print("|", " | ".join(map(str, line)), "|", flush=True)
