"""What pages hold besides tables. Each kind is drawn from the top of `room`, and gives its foot."""

from itertools import pairwise

import numpy as np

from lstmcli.training.synthetic.chance import chance, log_uniform, pick, smooth_noise
from lstmcli.training.synthetic.tables import wording
from lstmcli.training.synthetic.tables.faces import Coverage, Face
from lstmcli.training.synthetic.tables.sheet import Area, Sheet, Truth

_TITLE_ALIGNS: list[list[float]] = [[0], [0], [0], [0.5], [0.5], [0.5], [1], [0, 1], [0, 0.5, 1]]
_NUMBER = Truth.WRITING | Truth.NUMBER


def _write(
    sheet: Sheet, line: Coverage, left: float, top: float, truth: int = Truth.WRITING
) -> Area:
    area = sheet.write(line, left, top, truth)
    sheet.mark_size(area, len(line) / 2)
    return area


def prose(sheet: Sheet, face: Face, room: Area, most_lines: int = 14) -> float:
    """Paragraphs, notes or a list, in one column or two."""
    rng, (left, top, right, bottom) = sheet.rng, room
    pitch = face.height * rng.uniform(1.45, 2.4)
    count = max(1, min(int(rng.integers(1, most_lines + 1)), int((bottom - top) / pitch)))
    sides = [(left, right)]
    if right - left > 45 * face.height and count > 3 and chance(rng, 0.35):
        middle, gutter = (left + right) / 2, rng.uniform(0.7, 2) * face.height
        sides = [(left, middle - gutter), (middle + gutter, right)]
    words = [face.set(wording.word(rng)) for _ in range(30)]
    is_justified, is_list = chance(rng, 0.5), chance(rng, 0.2)
    for start, end in sides:
        for number in range(count):
            y, x = top + number * pitch, start
            is_last = number == count - 1 or chance(rng, 0.6 if is_list else 0.12)
            room_left = (end - x) * (rng.uniform(0.15, 1) if is_last else 1)
            line = [face.set(f"{number + 1}.")] if is_list else []
            while (room_left := room_left - (each := pick(rng, words)).shape[1] - face.space) > 0:
                line.append(each)
            spare = end - x - sum(each.shape[1] for each in line)
            space = face.space + 1
            if is_justified and not is_last and len(line) > 3:
                space = min(spare / (len(line) - 1), 3 * space)
            for each in line:
                sheet.stamp(each, x, y - face.height / 2)
                x += each.shape[1] + space
            area = start, y + face.height / 12, x - space, y + face.height * 11 / 12
            sheet.mark(area, Truth.WRITING)
            sheet.mark_size(area, face.height)
    return top + (count - 1) * pitch + face.height


def notes(sheet: Sheet, face: Face, room: Area) -> float:
    return prose(sheet, face, room, 3)


def title(sheet: Sheet, face: Face, room: Area) -> float:
    """A caption, or a running head of several parts far apart."""
    rng, (left, top, right, _) = sheet.rng, room
    face = face.resized(rng.uniform(1.1, 2.2)) if chance(rng, 0.35) else face
    is_bold = chance(rng, 0.5)
    aligns = pick(rng, _TITLE_ALIGNS)
    for align in aligns:
        text = pick(rng, ["", "", f"Table {wording.digits(rng, 1)}. "])
        text += wording.names(rng, 9 // len(aligns))() + pick(rng, ["", "", " 1998", ", 2007-2012"])
        is_number = align > 0 and chance(rng, 0.2)
        text = wording.digits(rng, pick(rng, [1, 2, 3])) if is_number else text
        line = face.set(text, is_bold)[:, : max(1, int((right - left) / len(aligns) * 0.9))]
        x = left + (right - left - line.shape[1]) * align
        area = _write(sheet, line, x, top, _NUMBER if is_number else Truth.WRITING)
    foot = top + face.height
    if chance(rng, 0.2):
        foot += 0.4 * face.height
        ends = pick(rng, [(left, right), area[::2]])
        sheet.rule([(ends[0], foot), (ends[1], foot)], rng.uniform(0.4, 1), pick(rng, [1, 1, 2]))
    elif chance(rng, 0.1):
        foot += 0.5 * face.height
        sheet.shade((left - 3, top - 0.5 * face.height, right + 3, foot), rng.uniform(0.1, 0.9))
    return foot


def fields(sheet: Sheet, face: Face, room: Area, hand: Face) -> float:
    """A form's lines or boxes for a name, a date or a signature."""
    rng, (left, top, right, _) = sheet.rng, room
    is_boxed, say = chance(rng, 0.35), wording.names(rng, 2)
    pitch = face.height * rng.uniform(2.5, 5 if is_boxed else 3.2)
    for _ in range(1 if is_boxed else pick(rng, [1, 1, 2, 3])):
        cuts = np.linspace(left, right, pick(rng, [2, 3, 3, 4]))
        cuts[1:-1] += rng.normal(0, 0.06, len(cuts) - 2) * (right - left)
        for start, end in pairwise(cuts):
            y = top + face.height * 0.8
            x = _write(sheet, face.set(say() + pick(rng, [":", ""])), start + 4, y)[2] + 4
            if is_boxed:
                sheet.pen.rectangle((start, top, max(start, end), top + pitch), outline=220)
            elif x < end - 12:
                sheet.rule([(x, y + face.height + 1), (end - 8, y + face.height + 1)], 0.6)
            is_number = chance(rng, 0.5)
            answer = hand.set(wording.numbers(rng, 4)() if is_number else say())
            if chance(rng, 0.6) and x + 12 + answer.shape[1] < end:
                y += face.height - hand.height
                _write(sheet, answer, x + 12, y, _NUMBER if is_number else Truth.WRITING)
        top += pitch
    return top


def chart(sheet: Sheet, face: Face, room: Area) -> float:
    """Its axes have numbers in a row and a column, and it may have a grid."""
    rng, (left, top, right, _) = sheet.rng, room
    left, right = (
        left + 4 * face.height,
        left + max(9 * face.height, (right - left) * rng.uniform(0.5, 1)),
    )
    ys = top + np.arange(pick(rng, [4, 5, 7])) * face.height * rng.uniform(2, 3.5)
    xs = np.linspace(left, right, max(3, int((right - left) / face.height / rng.uniform(4, 8))))
    has_grid, has_bars, tone = chance(rng, 0.6), chance(rng, 0.5), rng.uniform(0.2, 0.8)
    for y in ys:
        line = face.set(wording.digits(rng, 2))
        _write(sheet, line, left - line.shape[1] - 4, y - face.height / 2, _NUMBER)
        sheet.rule([(left, y), (right if has_grid or y == ys[-1] else left + 3, y)], 0.5)
    sheet.rule([(left, top), (left, ys[-1])], 0.8)
    for x in xs[:-1]:
        _write(sheet, face.set(wording.digits(rng, 4)), x + 3, ys[-1] + 4, _NUMBER)
        if has_bars:
            sheet.shade((x + 4, rng.uniform(top, ys[-1]), x + 0.7 * (xs[1] - xs[0]), ys[-1]), tone)
    for _ in range(0 if has_bars else 2):
        sheet.rule([(x, rng.uniform(top, ys[-1])) for x in xs], 0.9, pick(rng, [1, 2]))
    return float(ys[-1] + face.height + 4)


def picture(sheet: Sheet, face: Face, room: Area) -> float:
    """A photograph, a logo or a panel of colour."""
    rng, (left, top, right, _) = sheet.rng, room
    x, y = max(0, int(rng.uniform(left, (left + right) / 2))), max(0, int(top))
    height = int(face.height * rng.uniform(3, 14))
    window = sheet.tones[y : y + height, x : int(rng.uniform(x + 20, max(x + 20, right)))]
    if min(window.shape) > 1:
        blobs = smooth_noise(rng, window.shape, log_uniform(rng, 3, 30)) * pick(rng, [0, 0.2, 2])
        window[:] = (rng.uniform(0.2, 0.8) + blobs).clip(0.05, 1)
    return y + height


def blemish(sheet: Sheet, face: Face) -> None:
    """Specks, punched holes, a fold, or a running head up the margin."""
    rng, (height, width) = sheet.rng, sheet.shape
    for _ in range(pick(rng, [0, 0, 0, 5, 60])):
        point = rng.uniform(0, width), rng.uniform(0, height)
        sheet.pen.circle(point, log_uniform(rng, 0.3, 1.3), int(rng.uniform(60, 255)))
    x = pick(rng, [rng.uniform(0, 25), width - rng.uniform(15, 40)])
    is_free = not sheet.truth[:, max(0, int(x) - 8) : int(x + 2 * face.height)].any()
    if is_free and chance(rng, 0.2):
        for y in rng.uniform(0, height, 3):
            sheet.pen.circle((x, y), face.height, 240)
    elif is_free and chance(rng, 0.25):
        line = face.set(wording.names(rng, 6)())
        sheet.stamp(np.rot90(line, pick(rng, [1, 3])), x, rng.uniform(0, height / 2))
    if chance(rng, 0.08):
        ends = rng.normal(0.5, 0.15) + rng.normal(0, 0.02, 2)
        across = [(0, ends[0] * height), (width, ends[1] * height)]
        down = [(ends[0] * width, 0), (ends[1] * width, height)]
        sheet.rule(pick(rng, [across, down]), rng.uniform(0.04, 0.15), rng.uniform(1, 4))
