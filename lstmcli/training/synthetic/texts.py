"""What gets written: numbers as paperwork has them, and things that are no number."""

import string

from lstmcli.notation import RAISED_DIGITS
from lstmcli.training.synthetic.chance import Rng, chance, pick, pick_weighted

# "d" stands for a digit.
_FORMS = {
    **{"d": 15, "dd": 17, "ddd": 11, "dddd": 6, "ddddd": 6, "dddddd": 1.5},
    **{"d.d": 4, "dd.d": 8, "d.dd": 3.5, "dd.dd": 2, "ddd.d": 1.5, "ddd.dd": 1, ".d": 0.7},
    **{"d.ddd": 5, "dd.ddd": 3, "ddd.ddd": 1.5, "d.ddd.ddd": 0.5, ".dd": 1},
    **{"d-d": 0.5, "dd-dd": 0.6, "ddd-dddd": 2.5, "ddd-ddd-dddd": 0.8, "ddddd-dddd": 0.4},
    **{
        "d-ddd-dddd": 0.2,
        "ddd/ddd": 0.8,
        "ddd/ddd/dd": 0.5,
        "ddd/ddd/ddd/dd": 0.4,
        "date": 4,
        "score": 1.5,
        "any": 1.5,
    },
}
# These are written like no digit, so one of them alone is no number.
PLAIN_LETTERS = "ABCDEFHKLMNPRTUVWXYAEHKMWacdefhkmnprtuwx"
COMMON_LETTERS = "eeeeaaaiiioootttnnnsssrrrlllddhhccuummppfgbvwykjxzq"

# What stands around a number, for which "{}" stands.
_SIGNS = {
    **{"+{}": 10, "{}%": 10, "{}°": 7, "({})": 8, "{}'": 2, "={}": 2, "<{}": 2.5, ">{}": 2.5},
    **{"~{}": 2, "${}": 6, "€{}": 2.5, "{}€": 2.5, "£{}": 3.5, "¥{}": 1.5, "₹{}": 2.5, "{}$": 1},
    **{"time": 12, "raised": 5, "unit": 14, "-{}%": 1, "{}+": 2, "(-{})": 0.5, "-${}": 0.5},
}
_PRINTED_SIGNS = _SIGNS | {
    **{"{} %": 2, "$ {}": 2, "{} €": 1.5, "{}¢": 1, "({}%)": 1.5, "(${})": 1, "{}*": 1.5},
    **{"range": 5, "({}-{})": 3, "[{}]": 0.7, '{}"': 0.7, "{}°C": 1, "Rs {}": 0.7, "-{}": 10},
    **{"raised": 14, "~{}": 3.5, "{} ({})": 1, "< {}": 0.7, "{} {}": 1.5, "unknown": 9},
}
_UNITS = "g g g kg kg mg m m cm mm km ml L h min a b b c d e k K M x F C t p f n r".split()  # noqa: SIM905
_PRINTED_UNITS = [*_UNITS, *"s l lb oz ft in B S G q z y µg kWh mL Hz W V A st nd th".split()]  # noqa: SIM905
_UNKNOWN_SIGNS = "±×÷†‡§¶½¼¾≤≥≈√∞‰₩₽₱₺₦¤#^|{}\\→•©"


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


def _quantity(rng: Rng) -> str:
    form = pick(rng, ["d", "d", "dd", "dd", "dd", "ddd", "d.d", "dd.d", "d.dd", "dd.dd", "ddd.dd"])
    form = "d,ddd" if chance(rng, 0.06) else form.replace(".", pick(rng, "...,"))
    return "".join(pick(rng, string.digits) if mark == "d" else mark for mark in form)


def signed_number(rng: Rng, is_printed: bool) -> str:
    """With a sign, brackets, a currency or a unit."""
    form = pick_weighted(rng, _PRINTED_SIGNS if is_printed else _SIGNS)
    if form == "time":
        minutes = [f"{rng.integers(60):02}" for _ in range(pick(rng, [1, 1, 1, 1, 2]))]
        hundredths = f".{rng.integers(100):02}" * chance(rng, 0.1)
        return ":".join([f"{rng.integers(30):0{pick(rng, [1, 1, 2])}}", *minutes]) + hundredths
    if form == "raised":
        form = "{}" + pick(rng, RAISED_DIGITS + "¹²³" * 5) if is_printed else "{}" + pick(rng, "²³")
    elif form == "unit":
        form = "{}" + " " * chance(rng, 0.3) + pick(rng, _PRINTED_UNITS if is_printed else _UNITS)
    elif form == "range":
        form = pick(rng, ["{}-{}", "{} - {}", "{}/{}"])
    elif form == "unknown":
        sign, quantity = pick(rng, _UNKNOWN_SIGNS), _quantity(rng)
        return pick(rng, [sign + quantity, quantity + sign])
    return form.format(_quantity(rng), _quantity(rng))


def amount(rng: Rng) -> str:
    """With its thousands in groups."""
    text = f"{10 ** rng.uniform(3, 8.5):,.{pick(rng, [0, 0, 0, 1, 2, 2])}f}"
    return text.translate(str.maketrans(",.", pick(rng, [",."] * 7 + [".,", " ,", " .", "'."])))


def code(rng: Rng) -> str:
    """Letters and digits, as in a reference."""
    letters = "".join(pick(rng, "ABCDEFHKMNPRTUVWY") for _ in range(pick(rng, [1, 1, 1, 2, 3])))
    return letters + pick(rng, ["", "", "", "-"]) + str(int(10 ** rng.uniform(0, 3)))


def word(rng: Rng) -> str:
    """Letters, at least one of which is written like no digit."""
    if chance(rng, 0.4):
        return pick(rng, PLAIN_LETTERS) + pick(rng, ["", "", "", "", "+", "-"])
    letters = [pick(rng, COMMON_LETTERS) for _ in range(rng.integers(2, 8))]
    letters[int(rng.integers(len(letters)))] = pick(rng, "aehkmnrtuw")
    return pick(rng, [str.lower, str.capitalize, str.capitalize, str.upper])("".join(letters))
