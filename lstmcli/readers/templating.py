"""The steps of `form init`: from a stack's layers to fields with names and kinds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from lstmcli.inputs.templates import MAX_COMB, RECORD_KEYS, FieldSpec, Kind
from lstmcli.layout.forms.survey import Offer
from lstmcli.layout.regions import Crop
from lstmcli.network.model import Model
from lstmcli.notation import as_shown, is_print
from lstmcli.page.lines import Framing
from lstmcli.recognise.transcript import Transcript, transcribe

_LEGIBLE = 0.5  # the chance that a label is print. A slip in a name costs little
_SURELY_PRINT = 0.9
_FEW_NUMBERS = 0.3  # of what people wrote; a field with fewer is not one for numbers
_MOST_WORDS, _LONGEST_NAME = 3, 24


def _read(model: Model, crops: Sequence[Crop]) -> list[Transcript]:
    lines = [(crop.picture, crop.lines[0]) for crop in crops if crop.picture]
    return transcribe(model, lines, Framing()) if lines else []


def as_name(label: str) -> str:
    """As a check can have it: `(a) Durée in min:` gives `duree_in_min`."""
    plain = unicodedata.normalize("NFKD", label.casefold()).encode("ascii", "ignore").decode()
    words = re.findall("[a-z0-9]+", re.sub(r"^\W*(\d+|[a-z]|[ivx]+)[.)]\s", "", plain))
    while len(words) > _MOST_WORDS or (len(words) > 1 and len("_".join(words)) > _LONGEST_NAME):
        words.pop()
    name = "_".join(words)
    return name if re.search("[a-z]{2}|[a-z][0-9]", name) and not name[0].isdigit() else ""


def _name_in(model: Model, labels: Sequence[Crop]) -> str:
    for label in labels:
        [line] = _read(model, [label])
        printed = {text: chance for text, chance in line.texts.items() if is_print(text)}
        is_legible = sum(printed.values()) > _LEGIBLE * sum(line.texts.values())
        if is_legible and (name := as_name(as_shown(max(printed, key=printed.__getitem__)))):
            return name
    return ""


def told_apart(names: Sequence[str], headings: Sequence[str]) -> list[str]:
    """Equal names get their columns' headings, and then numbers."""
    kinds = Counter(name for name, _ in set(zip(names, headings, strict=True)))
    names = [
        f"{name}_{heading}"
        if name and heading not in ("", name) and kinds[name] > 1
        else name or "field"
        for name, heading in zip(names, headings, strict=True)
    ]
    counts, taken, unique = Counter([*names, *RECORD_KEYS, "field"]), set(names), []
    for name in names:
        numbered = (f"{name}_{n}" for n in range(1, len(taken) + len(names) + 2))
        unique.append(next(n for n in numbered if n not in taken) if counts[name] > 1 else name)
        taken.add(unique[-1])
    return unique


def _kind(offer: Offer, samples: Sequence[Transcript]) -> Kind:
    has_numbers = sum(each.number_chance for each in samples) > _FEW_NUMBERS * len(samples)
    if offer.comb or has_numbers:
        return "number"
    return "tick" if offer.is_small else "picture" if samples else "number"


def specs_of(offers: Sequence[Offer], model: Model) -> list[FieldSpec]:
    """A box that holds nothing but printed words is a label, and no field."""
    read = [(offer, _read(model, offer.samples)) for offer in offers]
    kept = [
        (offer, samples)
        for offer, samples in read
        if not (
            offer.may_be_a_label
            and samples
            and samples[0].chance_of(is_print) > _SURELY_PRINT * sum(samples[0].texts.values())
        )
    ]
    labels = [_name_in(model, offer.labels) for offer, _ in kept]
    repeated = {name for name, count in Counter(labels).items() if count > 1}
    headings = [
        _name_in(model, offer.headings) if name in repeated else ""
        for (offer, _), name in zip(kept, labels, strict=True)
    ]
    return [
        FieldSpec(
            name, offer.box, offer.comb and min(offer.comb, MAX_COMB), kind=_kind(offer, samples)
        )
        for (offer, samples), name in zip(kept, told_apart(labels, headings), strict=True)
    ]
