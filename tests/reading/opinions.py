"""The number reader's opinions, made by hand, so that the verdicts are tested without weights."""

import numpy as np

from lstmcli.page.geometry import Box
from lstmcli.page.lines import LineCrop
from lstmcli.page.marks import Line
from lstmcli.recognise.transcript import Transcript
from lstmcli.training.synthetic.alphabet import LABELS

BOX = Box(0, 0, 120, 32)


def opinion(texts, is_alone=False):
    """Its steps emit the likeliest text, a character every five steps from the third."""
    steps = np.full((max(30, 5 * max(map(len, texts))), len(LABELS)), 1e-4, np.float32)
    steps[:, 0] = 1
    for index, character in enumerate(max(texts, key=texts.get)):
        steps[2 + 5 * index, [0, LABELS.index(character)]] = 1e-4, 1
    ink = np.ones((32, 120), np.float32)
    line = Line(ink, ink, BOX, BOX, np.ones(3), is_cut=False, is_dust=False, is_alone=is_alone)
    return Transcript(line, LineCrop(ink, BOX), steps, texts, LABELS)
