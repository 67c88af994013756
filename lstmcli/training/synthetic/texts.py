"""What gets written: numbers as paperwork has them, and things that are no number."""

import string

from lstmcli.training.synthetic.chance import Rng, chance, pick, pick_weighted

# "d" stands for a digit.
_FORMS = {
    **{"d": 15, "dd": 17, "ddd": 11, "dddd": 6, "ddddd": 4, "dddddd": 1.5},
    **{"d.d": 4, "dd.d": 8, "d.dd": 2.5, "dd.dd": 2, "ddd.d": 1.5, "ddd.dd": 1, ".d": 0.7},
    **{"d.ddd": 5, "dd.ddd": 3, "ddd.ddd": 1.5, "d.ddd.ddd": 0.5, ".dd": 0.4},
    **{"d/d": 1.5, "d/dd": 1, "dd/d": 0.7, "dd/dd": 1, "dd/dd/dd": 1, "d/dd/dddd": 0.4},
    **{"d-d": 0.7, "dd-dd": 0.7, "ddd-dddd": 1.5, "d-dd-dd": 0.7, "ddd-ddd-dddd": 0.4},
    **{"dd.dd.dddd": 0.3, "any": 1.5},
}
# These are written like no digit, so one of them alone is no number.
PLAIN_LETTERS = "ABCDEFHKLMNPRTUVWXYAEHKMWacdefhkmnprtuwx"
_COMMON_LETTERS = "eeeeaaaiiioootttnnnsssrrrlllddhhccuummppfgbvwykjxzq"


def number(rng: Rng) -> str:
    form = pick_weighted(rng, _FORMS)
    if form == "any":
        groups = ["d" * int(rng.integers(1, 9)) for _ in range(rng.integers(1, 5))]
        form = "".join(group + pick(rng, ["", "", "-", "/", "."]) for group in groups)
        form = form[:26].rstrip("-/.")
    if chance(rng, 0.45):
        form = form.replace(".", ",")
    digits = string.digits + pick(rng, ["", "1", "111", "0011", "000000"])
    text = "".join(pick(rng, digits) if mark == "d" else mark for mark in form)
    return "-" + text if chance(rng, 0.06) and "/" not in text else text


def word(rng: Rng) -> str:
    """Letters, at least one of which is written like no digit."""
    if chance(rng, 0.4):
        return pick(rng, PLAIN_LETTERS) + pick(rng, ["", "", "", "", "+", "-"])
    letters = [pick(rng, _COMMON_LETTERS) for _ in range(rng.integers(2, 8))]
    letters[int(rng.integers(len(letters)))] = pick(rng, "aehkmnrtuw")
    return pick(rng, [str.lower, str.capitalize, str.capitalize, str.upper])("".join(letters))
