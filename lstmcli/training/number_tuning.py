"""What a number reader is tuned on: the user's lines, and a rehearsal of its own old scores."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lstmcli.network.activations import Floats
from lstmcli.network.model import LINE_HEIGHT, Model
from lstmcli.recognise.alphabet import same_number
from lstmcli.recognise.ctc import collapse
from lstmcli.training.loop import Score
from lstmcli.training.module import Network
from lstmcli.training.number_lessons import LABELS
from lstmcli.training.recipes import Schedule
from lstmcli.training.samples import Sample
from lstmcli.training.synthetic.chance import Rng, chance, pick
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.lines import make_line

_REHEARSED, _FRESH = 12, 4  # generated lines in each step, and how many are made for it
_REMEMBERED = 5000
_ROOM = 1.06  # times a line's width, for it to be stretched into
_POINT, _COMMA = LABELS.index("."), LABELS.index(",")
_CLEANED_SHARE = 0.12
_WRONG_LABELS = 0.01  # about so many are, and no temperature can put them right


def _stacked(lines: Sequence[Floats], room: float = 1) -> Tensor:
    """(count, 32, width), with each line in the middle of bare paper."""
    width = 8 * (int(room * max(line.shape[1] for line in lines)) // 8 + 1)
    batch = np.zeros((len(lines), LINE_HEIGHT, width), np.float32)
    for padded, line in zip(batch, lines, strict=True):
        left = (width - line.shape[1]) // 2
        padded[:, left : left + line.shape[1]] = line
    return torch.from_numpy(batch)


def _distorted(lines: Tensor) -> Tensor:
    """Slant, stretch, shift and bend each line, and change its contrast."""
    count, height, width = lines.shape
    slant, across, down, rise, tilt, gain = torch.randn(6, count, 1, 1).clamp(-2, 2)
    y, x = (torch.arange(side) + 0.5 - side / 2 for side in (height, width))
    coarse = torch.randn(count, 2, 4, 2 + width // 10)
    bend = functional.interpolate(coarse, (height, width), mode="bilinear")
    source_x = x * (0.06 * across).exp() + 0.15 * slant * y[:, None] + 1.0 * bend[:, 0]
    source_y = y[:, None] * (0.06 * down).exp() + rise + 3 * tilt * x / width + 0.9 * bend[:, 1]
    grid = torch.stack([source_x / (width / 2), source_y / (height / 2)], dim=3)
    warped: Tensor = functional.grid_sample(lines[:, None], grid, align_corners=False)[:, 0]
    return warped.mul((0.12 * gain).exp())


def _logits(network: Network, lines: Tensor) -> Tensor:
    logits: Tensor = network(lines[..., None])
    return logits.transpose(0, 1)


def _losses(logits: Tensor, texts: Sequence[str]) -> Tensor:
    """CTC's, for each line. People type a point for a comma, so their labels do not tell the two
    apart. A label too long for its line counts for nothing."""
    either = logits[..., _POINT].logaddexp(logits[..., _COMMA])
    logits = logits.clone()
    logits[..., _POINT], logits[..., _COMMA] = either, -1e4
    characters = same_number("".join(texts))
    labels = torch.tensor([LABELS.index(each) for each in characters], dtype=torch.long)
    lengths = torch.tensor([len(text) for text in texts])
    steps = torch.full_like(lengths, len(logits))
    return functional.ctc_loss(
        logits.log_softmax(-1), labels, steps, lengths, reduction="none", zero_infinity=True
    )


@torch.no_grad()
def _outputs(model: Model, samples: Sequence[Sample]) -> Iterator[tuple[Tensor, list[str]]]:
    """The logits and the labels, a batch at a time."""
    network, by_width = Network(model), sorted(samples, key=lambda s: s.inputs[0].shape[1])
    for start in range(0, len(samples), 32):
        batch = by_width[start : start + 32]
        yield _logits(network, _stacked([x.inputs[0] for x in batch])), [x.label for x in batch]


class NumberTuning:
    schedule = Schedule(
        batch=24,
        learning_rate=1e-2,
        epochs=8,
        fewest_steps=500,
        most_epochs=30,
        least_reach=0.5,
        trusted=(50, 400),
    )

    def __init__(self, start: Model, images: int, rng: Rng) -> None:
        self.network, self._old, self._rng = Network(start), Network(start), rng
        self.reach = self.schedule.reach_for(images)
        self._glyphs = Glyphs()  # our own pen paths, since the training sets are not installed
        self._rehearsal: list[Floats] = []

    def rate_factor(self, parameter: Tensor) -> float:
        """Folding the batch normalisation in has left each layer with a scale of its own. A
        short run, on few images, would have no time to recover from the full rate."""
        return self.reach**2 * float(parameter.detach().square().mean().sqrt())

    def _rehearsed(self) -> list[Floats]:
        """Lines about as wide as one another, so that little is spent on padding."""
        fresh = _FRESH if self._rehearsal else 4 * _REHEARSED
        self._rehearsal += [make_line(self._rng, self._glyphs)[0] for _ in range(fresh)]
        del self._rehearsal[:-_REMEMBERED]
        chosen = self._rng.choice(len(self._rehearsal), 4 * _REHEARSED, replace=False)
        lines = sorted((self._rehearsal[n] for n in chosen), key=lambda line: line.shape[1])
        return lines[_REHEARSED * int(self._rng.integers(4)) :][:_REHEARSED]

    def _drift(self) -> Tensor:
        """From the old scores. Learning the generated lines' true text instead makes the model
        too sure of other people's writing."""
        lines = _distorted(_stacked(self._rehearsed(), _ROOM))
        with torch.no_grad():
            old = _logits(self._old, lines).log_softmax(-1)
        new = _logits(self.network, lines).log_softmax(-1)
        return functional.kl_div(new, old, reduction="sum", log_target=True) / _REHEARSED

    def _framed(self, sample: Sample) -> Floats:
        *photographed, cleaned = sample.inputs
        return cleaned if chance(self._rng, _CLEANED_SHARE) else pick(self._rng, photographed)

    def loss(self, batch: Sequence[Sample]) -> Tensor:
        logits = _logits(self.network, _distorted(_stacked(list(map(self._framed, batch)), _ROOM)))
        return _losses(logits, [each.label for each in batch]).mean() + self._drift()

    def score(self, model: Model, held_out: Sequence[Sample]) -> Score:
        loss = right = 0.0
        for logits, labels in _outputs(model, held_out):
            loss += _losses(logits, labels).sum().item()
            texts = (collapse(path, LABELS) for path in logits.argmax(dim=2).T.tolist())
            right += sum(
                same_number(a) == same_number(b) for a, b in zip(texts, labels, strict=True)
            )
        return Score(loss / len(held_out), right / len(held_out))

    def calibrated(self, model: Model, held_out: Sequence[Sample]) -> Model:
        """With the temperature that makes the labels likeliest."""
        outputs = list(_outputs(model, held_out))

        def likelihood(temperature: float) -> float:
            losses = [_losses(logits / temperature, labels) for logits, labels in outputs]
            return ((-torch.cat(losses)).exp() + _WRONG_LABELS).log().sum().item()

        temperature = max(np.geomspace(0.5, 3, 25).round(3).tolist(), key=likelihood)
        return dataclasses.replace(model, temperature=temperature)
