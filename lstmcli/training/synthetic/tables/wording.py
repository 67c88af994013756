"""What pages say: words, headings, and columns of numbers in many forms."""

from collections.abc import Callable

from lstmcli.training.synthetic.chance import Rng, chance, pick, pick_weighted
from lstmcli.training.synthetic.tables.faces import IDEOGRAPHS

_SHORT_WORDS = "the of and to in a is for by on with as at from or that are was per all not de la"
_LONG_WORDS = """
    total year name date amount number average value price rate share other income region north
    south east west group level score class student month daily mean maximum minimum change net
    gross item quantity weight length height depth station pressure rainfall wind sample public
    health state country city district population production exports imports services payments
    assets balance interest capital revenue budget education family women children age white blue
    red gold hole par handicap player yards out january february march april may june july august
    september october november december monday friday apples barley copper water energy supply
    between during after before these which were been have their about under through report table
    figure source notes estimated including percent million annual general federal local market
    period survey results method quality subject project employment programs category remarks
"""
_SHORT, _LONG = _SHORT_WORDS.split(), _LONG_WORDS.split()

Wording = Callable[[], str]


def digits(rng: Rng, count: int) -> str:
    return str(int(10 ** (count - 1) * (1 + 9 * rng.random())))


def word(rng: Rng) -> str:
    """Of running prose, which has a number now and then."""
    if chance(rng, 0.06):
        return digits(rng, pick(rng, [1, 2, 2, 3, 4, 4])) + pick(rng, ["", "", "%", ",", ".5"])
    return pick(rng, _SHORT if chance(rng, 0.4) else _LONG) + pick(rng, [""] * 12 + [",", "."])


def names(rng: Rng, most_words: int) -> Wording:
    """Labels or headings, all in one manner."""
    manner = pick_weighted(rng, {"capitalize": 6, "title": 3, "upper": 2, "lower": 0.5, "": 0.7})

    def name() -> str:
        count = 1 + int(rng.random() ** 1.5 * most_words)
        if not manner:
            return "".join(pick(rng, IDEOGRAPHS) for _ in range(count + 1))
        words = [pick(rng, _SHORT if n % 2 and chance(rng, 0.4) else _LONG) for n in range(count)]
        return str(getattr(" ".join(words), manner)())

    return name


def codes(rng: Rng) -> Wording:
    """Grades, compass points and the like."""
    kinds = ["A B C D A+ B- E", "N NE SW W WSW S E", "Yes No", "M F", "x", "Ins. mm No. kg", "P A"]
    choices = pick(rng, kinds).split()
    return lambda: pick(rng, choices)


def numbers(rng: Rng, longest: int) -> Wording:
    """The entries of one column, with up to `longest` digits before the point."""
    most = 1 + int(rng.random() ** 1.4 * longest)
    spread = pick(rng, [0, 0, 1, 1, 2, 4])
    places = pick(rng, [0, 0, 0, 1, 1, 2, 2, 3]) if longest > 2 else 0
    point, thousands = pick(rng, [(".", ",")] * 5 + [(".", ""), (",", " "), (",", "."), ("·", "")])
    minus = pick(rng, ["-{}", "\N{EN DASH}{}", "({})", "+{}"])
    negative_share = pick(rng, [0, 0, 0, 0.1, 0.5])
    dressings = ["{}%", "${}", "$ {}", "£{}", "({})", "{}°", "{}g", "{}*", "{} kg", "<{}"]
    pairs = ["{} ({})", "({}\N{EN DASH}{})", "{} ± {}", "{}-{}", "{}/{}", "{}:{}"]
    form = pick(rng, pick(rng, [["{}"]] * 9 + [dressings] * 2 + [pairs])) if longest > 2 else "{}"

    def plain() -> str:
        whole = digits(rng, max(1, most - int(rng.random() * (spread + 1))))
        text = f"{int(whole):,}".replace(",", thousands)
        return text + point + digits(rng, places + 1)[1:] if places else text

    def number() -> str:
        text = form.format(*(plain() for _ in range(form.count("{"))))
        return minus.format(text) if chance(rng, negative_share) else text

    return number
