"""What gets written: numbers as paperwork has them, and things that are no number."""

import string

from lstmcli.training.synthetic.chance import Rng, chance, pick, pick_weighted

# "d" stands for a digit.
_FORMS = {
    **{"d": 15, "dd": 17, "ddd": 11, "dddd": 6, "ddddd": 6, "dddddd": 1.5},
    **{"d.d": 4, "dd.d": 8, "d.dd": 2.5, "dd.dd": 2, "ddd.d": 1.5, "ddd.dd": 1, ".d": 0.7},
    **{"d.ddd": 5, "dd.ddd": 3, "ddd.ddd": 1.5, "d.ddd.ddd": 0.5, ".dd": 0.4},
    **{"d-d": 0.5, "dd-dd": 0.6, "ddd-dddd": 2.5, "ddd-ddd-dddd": 0.8, "ddddd-dddd": 0.4},
    **{"d-ddd-dddd": 0.2, "date": 4, "score": 1.5, "any": 1.5},
}
# These are written like no digit, so one of them alone is no number.
PLAIN_LETTERS = "ABCDEFHKLMNPRTUVWXYAEHKMWacdefhkmnprtuwx"
_COMMON_LETTERS = "eeeeaaaiiioootttnnnsssrrrlllddhhccuummppfgbvwykjxzq"


def _date(rng: Rng) -> str:
    digits = pick(rng, [1, 1, 2])
    parts = [f"{rng.integers(1, last + 1):0{digits}}" for last in rng.permutation([12, 31])]
    year = str(rng.integers(1900, 2050))
    if chance(rng, 0.3):
        return "/".join(parts)
    parts = pick(rng, [[*parts, year[2:]]] * 4 + [[*parts, year], [year, *parts]])
    return pick(rng, "////--.").join(parts)


def number(rng: Rng) -> str:
    form = pick_weighted(rng, _FORMS)
    # A slash and a leaning 1 can look alike, so slashes mostly stand where people put them.
    if form == "date":
        return _date(rng)
    if form == "score":
        full = pick(rng, [5, 10, 10, 20, 20, 50, 100, int(rng.integers(2, 100))])
        return f"{rng.integers(full + 1)}/{full}"
    if form == "any":
        groups = ["d" * int(rng.integers(1, 9)) for _ in range(rng.integers(1, 5))]
        form = "".join(group + pick(rng, ["", "", "-", "/", "."]) for group in groups)
        form = form[:26].rstrip("-/.")
    if chance(rng, 0.45):
        form = form.replace(".", ",")
    digits = string.digits + pick(rng, ["", "1", "111", "0011", "000000"])
    text = "".join(pick(rng, digits) if mark == "d" else mark for mark in form)
    if form.endswith("ddd") and "-" not in form and chance(rng, 0.15):  # a round amount
        text = text[:-2] + "00"
    return "-" + text if chance(rng, 0.06) and "/" not in text else text


def word(rng: Rng) -> str:
    """Letters, at least one of which is written like no digit."""
    if chance(rng, 0.4):
        return pick(rng, PLAIN_LETTERS) + pick(rng, ["", "", "", "", "+", "-"])
    letters = [pick(rng, _COMMON_LETTERS) for _ in range(rng.integers(2, 8))]
    letters[int(rng.integers(len(letters)))] = pick(rng, "aehkmnrtuw")
    return pick(rng, [str.lower, str.capitalize, str.capitalize, str.upper])("".join(letters))
