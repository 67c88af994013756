"""What the rest of a column says about one of its cells.

Among marks such as 21.5 and 17.5, a doubtful 23-5 is likelier 23.5. Only the form of a number is
weighed, never its digits, and no writing becomes likelier to be a number than it was."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from lstmcli.recognise.alphabet import is_number, same_number
from lstmcli.recognise.transcript import Transcript

_UNSEEN = 0.15  # the weight of a form that no other cell has, beside 1 more for one that all have
_FEW = 4  # cells; a column of fewer than this has less than half of its say


def _form(text: str) -> str:
    return re.sub("[0-9]", "0", same_number(text))


def _chances_of_forms(transcript: Transcript) -> dict[str, float]:
    chances: defaultdict[str, float] = defaultdict(float)
    for text, chance in transcript.texts.items():
        if is_number(text):
            chances[_form(text)] += chance
    return chances


def weighed_by_form(column: list[Transcript]) -> list[Transcript]:
    forms, counts = [_chances_of_forms(each) for each in column], Counter[str]()
    for own in forms:
        counts.update(own)
    weighed = []
    for transcript, own in zip(column, forms, strict=True):
        mass = sum(own.values())
        others = counts.total() - mass + _FEW
        weights = {form: _UNSEEN + (counts[form] - own[form]) / others for form in own}
        scale = mass / sum(own[form] * weights[form] for form in own) if own else 1
        texts = {
            text: chance * weights[_form(text)] * scale if is_number(text) else chance
            for text, chance in transcript.texts.items()
        }
        weighed.append(replace(transcript, texts=texts))
    return weighed
