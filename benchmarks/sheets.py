"""Made-up photos of tables, of kinds that the measured photos lack. Each comes with its truth,
in which an empty cell is "", and writing that is no number "#"."""

import io
import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from lstmcli.training.synthetic import flourishes, letterforms, pen_paths, texts
from lstmcli.training.synthetic.chance import Rng, chance, pick, smooth_noise
from lstmcli.training.synthetic.glyphs import Glyphs, normalised
from lstmcli.training.synthetic.hands import Hand
from lstmcli.training.synthetic.writing import line

Truth = list[list[str]]
WIDTH, HEIGHT = 1654, 2339  # A4, at 200 pixels an inch
_PENS = ((25, 25, 30), (25, 40, 140), (60, 70, 170), (180, 40, 50), (100, 100, 105))
_SYMBOLS = (*letterforms.OTHER_PATHS["tick"], "00 99,90 09", "12 40 72 45 46,48 49")
_BANDS = (
    *("#14532d", "#1e3a8a", "#111111", "#b91c1c", "#2563eb", "#15803d"),
    *("#facc15", "#d4af37", "#ffffff", "#e5e7eb", "#bbf7d0", "#9ca3af"),
)
_BOX = "00 09/09 99/99 90/90 00"


class Sheet:
    """A page, a printer and one writer."""

    def __init__(self, rng: Rng, glyphs: Glyphs) -> None:
        self.rng, self.hand, self.ink = rng, Hand(rng, glyphs), pick(rng, _PENS)
        self.hand.gap, self.nib = min(self.hand.gap, 0.3), int(rng.integers(3, 5))
        self.page = Image.new("RGB", (WIDTH, HEIGHT), "white")
        self.draw = ImageDraw.Draw(self.page)

    def words(self, count: int) -> str:
        letters = (texts.word(self.rng) + texts.word(self.rng).lower() for _ in range(count))
        return " ".join(word.capitalize()[:7] for word in letters)

    def type(
        self, text: str, x: float, y: float, size: float, anchor: str = "lm", ink: str = "black"
    ) -> None:
        self.draw.text((x, y), text, ink, ImageFont.load_default(size), anchor)

    def pen(self, strokes: list[np.ndarray]) -> None:
        for stroke in strokes:
            self.draw.line([tuple(p) for p in stroke.tolist()], self.ink, self.nib, joint="curve")

    def write(self, strokes: list[np.ndarray], box: tuple[float, ...], size: float) -> None:
        """About in the middle of `box`, and now and then over its edge."""
        points, room = np.vstack(strokes), np.subtract(box[2:], box[:2])
        extent = np.ptp(points, axis=0)
        size = min(size * self.rng.uniform(0.85, 1.15), *(0.95 * room / (extent + 1e-6)))
        middle = box[:2] + room / 2 + self.rng.normal(0, 0.2, 2) * (1.25 * room - extent * size) / 2
        self.pen([(s - points.min(axis=0) - extent / 2) * size + middle for s in strokes])

    def symbol(self) -> list[np.ndarray]:
        """A tick, a cross, a question mark, a box, or some strokes that lie or stand."""
        rng, kind = self.rng, self.rng.random()
        if kind < 0.6:
            strokes = normalised(pen_paths.write(pick(rng, [*_SYMBOLS, _BOX]), rng, 0.6))
            return [stroke * [1.4, 1] for stroke in strokes]
        if kind < 0.8:
            length, count = rng.uniform(0.8, 2.2), pick(rng, [1, 1, 2, 3])
            return [line(rng, (0, n / 3), (length, n / 3 - 0.05), 0.02) for n in range(count)]
        return [line(rng, (n / 2.5, 0), (n / 2.5, 1), 0.02) for n in range(rng.integers(2, 6))]

    def mark(self) -> str:
        return str(self.rng.integers(101)) + ".5" * chance(self.rng, 0.15)

    def rule_paper(self, spacing: float, is_squared: bool = False) -> None:
        colour = pick(self.rng, [(170, 190, 220), (190, 190, 195), (140, 160, 200)])
        for at in np.arange(spacing, HEIGHT, spacing):
            self.draw.line([(0, at), (WIDTH, at)], colour, 2)
            if is_squared:
                self.draw.line([(at, 0), (at, HEIGHT)], colour, 2)


def class_list(sheet: Sheet) -> Truth:
    """Printed numbers and names, and columns of marks, of symbols, or of both."""
    rng = sheet.rng
    rows, kinds = int(rng.integers(14, 42)), ["code", "name", *["name"] * chance(rng, 0.5)]
    kinds += ["digit", *(pick(rng, ["mark", "symbol", "symbol", "both"]) for _ in range(3))][
        : rng.integers(3, 5)
    ]
    shares = np.array([{"code": 1.1, "name": rng.uniform(2.2, 3.4)}.get(k, 1) for k in kinds])
    margin, top = rng.uniform(45, 170), rng.uniform(110, 260)
    xs = margin + np.cumsum([0, *shares]) / shares.sum() * (WIDTH - 2 * margin)
    height = min(rng.uniform(55, 115), (HEIGHT - top - 90) / rows)
    ys, size = (
        top + height * np.arange(rows + 1),
        min(rng.uniform(0.5, 0.85) * height, 0.22 * (xs[1] - xs[0])),
    )
    sheet.type(sheet.words(4), margin, top - rng.uniform(25, 60), size)
    for row in range(0, rows, 2 if chance(rng, 0.15) else rows) if chance(rng, 0.5) else []:
        sheet.draw.rectangle(
            [xs[0], ys[row], xs[-1], ys[row + 1]], (int(rng.uniform(175, 235)),) * 3
        )
    grey, width = (int(rng.uniform(0, 150)),) * 3, int(rng.integers(1, 4))
    for x in xs[1:-1] if chance(rng, 0.15) else xs:
        sheet.draw.line([(x, ys[0]), (x, ys[-1])], grey, width)
    for y in ys:
        sheet.draw.line([(xs[0], y), (xs[-1], y)], grey, width)
    if has_dark_heading := chance(rng, 0.15):
        sheet.draw.rectangle([xs[0], ys[0], xs[-1], ys[1]], (40, 70, 130))

    year = pick(rng, [1_110_000, 1_170_000, 4_210_000])  # so that upright strokes line up
    truth, anchor = [["#"] * len(kinds) for _ in range(rows)], pick(rng, ["lm", "lm", "ld"])
    for row, (column, kind) in itertools.product(range(rows), enumerate(kinds)):
        box = xs[column], ys[row], xs[column + 1], ys[row + 1]
        start = box[0] + 7, box[3] - (2 if anchor == "ld" else height / 2)
        if kind == "both":
            kind = pick(rng, ["digit", "symbol"])
        if not row or kind == "name":
            text = sheet.words(3 if kind == "name" else 1)
            ink = "white" if has_dark_heading and not row else "black"
            sheet.type(text[: int(1.7 * (box[2] - box[0]) / size)], *start, size, anchor, ink)
        elif kind == "code":
            truth[row][column] = str(year + rng.integers(1000))
            sheet.type(truth[row][column], *start, size, anchor)
        elif chance(rng, 0.15):
            truth[row][column] = ""
        elif kind == "symbol":
            sheet.write(sheet.symbol(), box, 0.6 * height)
        else:
            truth[row][column] = sheet.mark() if kind == "mark" else str(rng.integers(10))
            sheet.write(sheet.hand.write(truth[row][column]).strokes, box, 0.62 * height)
    return truth


def _fill_by_hand(sheet: Sheet, xs: np.ndarray, ys: np.ndarray, size: float) -> Truth:
    """Names in the first column, and marks in the others."""
    truth = [["#"] * (len(xs) - 1) for _ in ys[1:]]
    for row, column in np.ndindex(len(ys) - 1, len(xs) - 1):
        if column:
            truth[row][column] = "" if row and chance(sheet.rng, 0.1) else sheet.mark()
        if text := truth[row][column] if column else pick(sheet.rng, ["Ahmed", "Marta", "Karen"]):
            box = xs[column], ys[row], xs[column + 1], ys[row + 1]
            sheet.write(sheet.hand.write(text).strokes, box, size)
    return truth


def hand_ruled(sheet: Sheet) -> Truth:
    """Lines drawn without a ruler, which stop short or run on, on plain or squared paper."""
    rng = sheet.rng
    xs = 130 + np.cumsum([0, 330, *rng.uniform(170, 210, rng.integers(2, 6))])
    ys = 200 + np.cumsum([0, *rng.uniform(95, 125, rng.integers(5, 16))])
    if chance(rng, 0.5):
        sheet.rule_paper(39.4, is_squared=True)  # 5 mm
    ends = [((x, ys[0]), (x, ys[-1])) for x in xs] + [((xs[0], y), (xs[-1], y)) for y in ys]
    sheet.pen([line(rng, *(np.array(pair) + rng.normal(0, 7, (2, 2))), 0.004) for pair in ends])
    return _fill_by_hand(sheet, xs, ys, 55)


def notebook(sheet: Sheet) -> Truth:
    """A list with no rules of its own, on plain, lined or squared paper."""
    rng, spacing = sheet.rng, sheet.rng.uniform(65, 85)
    if chance(rng, 0.75):
        sheet.rule_paper(*pick(rng, [(spacing, False), (spacing, False), (spacing / 2, True)]))
    xs = 130 + np.cumsum([0, 400, *rng.uniform(270, 330, rng.integers(1, 4))])
    ys = spacing * (3 + np.arange(rng.integers(6, 22)))
    return _fill_by_hand(sheet, xs, ys, 0.55 * spacing)


def score_card(sheet: Sheet) -> Truth:
    """A golf card: bands of colour with print in them, and scores that may be ringed or boxed."""
    rng = sheet.rng
    headings = ["#", *range(1, 10), "#", *([*range(10, 19), "#", "#"] if chance(rng, 0.6) else [])]
    kinds = ["hole", *["tee"] * rng.integers(2, 6), "par", *["score"] * 2, "", "par"]
    kinds += [*["score"] * rng.integers(0, 3), "", "tee"]
    shares = np.array([rng.uniform(2.5, 4), *(1.35 if x == "#" else 1 for x in headings[1:])])
    xs = 50 + np.cumsum([0, *shares]) / shares.sum() * (WIDTH - 100)
    pitch = min(1.15 * (xs[2] - xs[1]), 85)
    thin = rng.uniform(0.55, 0.85)
    ys = 500 + pitch * np.cumsum([0, *(1 if x in ("score", "") else thin for x in kinds)])
    size, rule = min(0.68 * thin * pitch, 0.43 * (xs[2] - xs[1])), pick(rng, [*_BANDS[:3], "grey"])
    ring_share, has_white_rules = pick(rng, [0, 0.2, 0.5]), chance(rng, 0.4)
    sheet.nib = int(rng.integers(2, 4))
    sheet.type(sheet.words(3), xs[0], ys[0] - 60, 50)
    sheet.type(sheet.words(1) + ": __________   " + sheet.words(1), xs[0], ys[-1] + 45, size)
    truth = []
    for kind, top, bottom in zip(kinds, ys, ys[1:], strict=False):
        band = "#ffffff" if kind in ("score", "") else pick(rng, _BANDS)
        is_dark = Image.new("RGB", (1, 1), band).convert("L").getpixel((0, 0)) < 135
        ink, line_colour = (
            ("white", "white" if has_white_rules else rule) if is_dark else ("black", rule)
        )
        truth.append([])
        for column, heading in enumerate(headings):
            box = xs[column], top, xs[column + 1], bottom
            is_sum = heading == "#" and column > 0
            sheet.draw.rectangle(box, "#dfe8d5" if is_sum and not is_dark else band, line_colour, 1)
            low, high = {"tee": (110, 560), "par": (3, 6)}.get(kind, (2, 9))
            text = str(rng.integers(low, high, 9 if is_sum else 1).sum())
            text = str(heading) if kind == "hole" or not column else text
            truth[-1].append(text if kind else "")
            if kind == "score":
                _score(sheet, text, box, ring_share * (heading != "#"))
            elif kind:
                shown = sheet.words(1)[: 7 if not column else 3].upper() if text == "#" else text
                sheet.type(shown, (box[0] + box[2]) / 2, (top + bottom) / 2, size, "mm", ink)
    return truth


def _score(sheet: Sheet, text: str, box: tuple[float, ...], ring_share: float) -> None:
    strokes = sheet.hand.write("Karen" if text == "#" else text).strokes
    points, size = np.vstack(strokes), 0.55 * (box[3] - box[1])
    if chance(sheet.rng, ring_share):
        around = flourishes.ring if chance(sheet.rng, 0.6) else flourishes.square
        strokes += around(sheet.rng, [*points.min(axis=0), *points.max(axis=0)])
    sheet.write(strokes, box, size)


def photograph(page: Image.Image, rng: Rng) -> bytes:
    """A JPEG of the page on a desk: askew, in perspective, bent and partly in shadow."""
    height = int(rng.uniform(1400, 2400))
    width = height * 3 // 4
    xs, ys = np.linspace(0, width, 13).astype(int), np.linspace(0, height, 17).astype(int)
    # Where each node of the photo lies on the page, in page heights from its middle.
    nodes = (np.stack(np.meshgrid(xs, ys), axis=2) - [width / 2, height / 2]) / height
    nodes /= 1 + nodes @ rng.normal(0, 0.1, (2, 1))
    angle = rng.normal(0, 0.04)
    nodes = nodes @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    nodes += rng.normal(0, 0.005, 2) * np.sin(nodes @ rng.normal(0, 5, (2, 2)) + rng.uniform(0, 6))
    sides = [
        -nodes[:, 0, 0] / 0.34,
        nodes[:, -1, 0] / 0.34,
        -nodes[0, :, 1] * 2,
        nodes[-1, :, 1] * 2,
    ]
    nodes = nodes / np.concatenate(sides).min() * rng.uniform(1, 1.15) * HEIGHT
    nodes += [WIDTH / 2, HEIGHT / 2]
    mesh = [
        (
            (xs[j], ys[i], xs[j + 1], ys[i + 1]),
            nodes[[i, i + 1, i + 1, i], [j, j, j + 1, j + 1]].ravel(),
        )
        for i, j in np.ndindex(len(ys) - 1, len(xs) - 1)
    ]
    soft = page.filter(ImageFilter.GaussianBlur(rng.uniform(0.6, 1.4))).convert("RGBA")
    seen = soft.transform((width, height), Image.Transform.MESH, mesh, Image.Resampling.BILINEAR)

    small = height // 4, width // 4
    grain = 1 + smooth_noise(rng, small, rng.uniform(1.5, 8), rng.uniform(1, 20))[..., None] / 12
    wood = grain * rng.uniform(40, 220) * np.array([1, rng.uniform(0.7, 1), rng.uniform(0.5, 1)])
    photo = Image.fromarray(wood.clip(0, 255).astype(np.uint8)).resize(seen.size)
    photo.paste(seen, mask=seen)
    shadow = np.tanh((smooth_noise(rng, small, small[0] / 2) - 0.5) * rng.uniform(2, 30))
    light = Image.fromarray(rng.uniform(0.7, 0.95) * (1 - rng.uniform(0, 0.25) * (1 + shadow)))
    pixels = np.asarray(photo) * np.asarray(light.resize(seen.size))[..., None]
    pixels += rng.standard_normal((height, width, 1), np.float32) * rng.uniform(1, 4)
    saved = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(saved, "JPEG", quality=80)
    return saved.getvalue()


KINDS = {
    "class lists": class_list,
    "ruled by hand": hand_ruled,
    "notebooks": notebook,
    "score cards": score_card,
}


def make(kind: str, seed: int, glyphs: Glyphs) -> tuple[bytes, Truth]:
    sheet = Sheet(np.random.default_rng(seed), glyphs)
    truth = KINDS[kind](sheet)
    return photograph(sheet.page, sheet.rng), truth
