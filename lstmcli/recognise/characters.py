"""Where each character of a text stands, and how sure the reader is of it."""

from itertools import pairwise

from lstmcli.notation import as_shown, same_number
from lstmcli.recognise.ctc import align
from lstmcli.recognise.transcript import Transcript
from lstmcli.results.numbers import Character


def characters_of(transcript: Transcript, text: str) -> list[Character]:
    """`text` is in the model's labels. Each reaches halfway to its neighbours' steps."""
    line, crop, steps = transcript.line.box, transcript.crop.box, transcript.steps
    emitted = align(steps, [transcript.labels.index(label) for label in text])
    places = [crop.left + (step + 0.5) * crop.width / len(steps) for step in emitted]
    between = (round((left + right) / 2) for left, right in pairwise(places))
    edges = [line.left, *(min(max(x, line.left), line.right - 1) for x in between), line.right]
    return [
        Character(
            as_shown(character),
            round(_chance_of_character(transcript, text, index), 7),
            [edges[index], line.top, max(edges[index + 1], edges[index] + 1), line.bottom],
        )
        for index, character in enumerate(text)
    ]


def _chance_of_character(transcript: Transcript, text: str, index: int) -> float:
    """That of the texts that keep it, whatever they make of the rest."""
    text = same_number(text)

    def keeps_it(other: str) -> bool:
        other = same_number(other)
        if len(other) == len(text):
            return other[index] == text[index]
        return other.startswith(text[: index + 1]) or other.endswith(text[index:])

    return transcript.chance_of(keeps_it)
