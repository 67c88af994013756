"""What gets printed in a table or on a form, besides numbers."""

import string
from collections.abc import Sequence

from lstmcli.training.synthetic import texts
from lstmcli.training.synthetic.chance import Rng, chance, pick, pick_weighted

_LONGEST = 34  # characters
_ACCENTED = "àáâãäåæçèéêëìíîïñòóôõöøœùúûüýÿßāăąćčďđēėęěğī\u0131łńňőřśşšșťțūůűźżž"
_SMALL_WORDS = "of and the in to for or by per at on de la le du y e und der a & I".split()  # noqa: SIM905
_TRIMMINGS = {
    **{"{}": 62, "{}:": 5, "{}.": 5, "{},": 3, "({})": 6, "{}'s": 1, "{}*": 1.5, "{}¹": 0.7},
    **{"{}²": 0.7, "{};": 0.6, "{}?": 0.8, "{}!": 0.4, '"{}"': 0.5, "“{}”": 0.4, "[{}]": 0.7},
    **{"l\u2019{}": 0.6, "{} (%)": 1.5, "{} ($)": 0.7, "% {}": 0.5, "{} #": 0.3, "{}†": 0.5},
}
# The first and last of each script's letters. Those of Greek and Cyrillic are the small ones.
_SCRIPTS = ((0x430, 0x44F), (0x3B1, 0x3C9), (0x4E00, 0x6FFF), (0x915, 0x939), (0x628, 0x63A))


def _word(rng: Rng, word_lists: Sequence[Sequence[str]]) -> str:
    kind = pick_weighted(rng, {"listed": 66, "made up": 14, "small": 8, "initials": 7, "digits": 7})
    if kind == "small":
        return pick(rng, _SMALL_WORDS)
    if kind == "digits":
        return pick(
            rng, [str(rng.integers(1, 100)), str(rng.integers(1850, 2050)), texts.code(rng)]
        )
    if kind == "initials":
        letters = [pick(rng, string.ascii_uppercase) for _ in range(rng.integers(2, 5))]
        return "".join(letters) if chance(rng, 0.7) else ".".join(letters[:2]) + "."
    if kind == "listed" and word_lists:
        words = word_lists[0] if chance(rng, 0.5) else pick(rng, word_lists)
        return min(pick(rng, words), pick(rng, words), pick(rng, words), key=len)
    pool = texts.COMMON_LETTERS + pick(
        rng, [string.ascii_lowercase] * 2 + [_ACCENTED[:28], _ACCENTED]
    )
    return "".join(pick(rng, pool) for _ in range(rng.integers(2, 8)))


def near_number(rng: Rng) -> str:
    """Such as Q1, whose letter only print can tell from a digit."""
    return pick(rng, "QQQQZZBBDGJST") + str(rng.integers(1, pick(rng, [5, 10, 100])))


def phrase(rng: Rng, word_lists: Sequence[Sequence[str]]) -> str:
    """A heading, a name or a label."""
    if chance(rng, 0.07):  # a grade, or the name of a column
        letter = pick(rng, texts.PLAIN_LETTERS + "GJQSZbgy")
        return letter + pick(rng, ["", "", "", "+", "-", ".", ")"])
    count = pick_weighted(rng, {1: 56, 2: 28, 3: 12, 4: 4})
    words = [_word(rng, word_lists) for _ in range(count)]
    case = pick_weighted(rng, {"sentence": 35, "title": 33, "upper": 17, "lower": 15})
    for index, word in enumerate(words):
        if case == "upper":
            words[index] = word.upper()
        elif (case == "title" and len(word) > 2) or (case == "sentence" and not index):
            words[index] = word[0].upper() + word[1:]
    trimmed = int(rng.integers(count))
    words[trimmed] = pick_weighted(rng, _TRIMMINGS).format(words[trimmed])
    text = words[0]
    for word in words[1:]:
        text += pick_weighted(rng, {" ": 88, "-": 4, "/": 4, " - ": 1.5, ", ": 2, "@": 0.3}) + word
    return text[:_LONGEST].strip()


def other_script(rng: Rng) -> str:
    first, last = pick(rng, _SCRIPTS)
    text = "".join(chr(rng.integers(first, last + 1)) for _ in range(rng.integers(3, 8)))
    return pick(rng, [text, text.capitalize(), text.upper()])
