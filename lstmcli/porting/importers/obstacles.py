"""What stops an import. A refusal names every obstacle, each with the way round it."""

from collections.abc import Iterator
from contextlib import contextmanager

from lstmcli.errors import Error

RETRAIN = (
    "train a model of one chain of LSTM, GRU, Dense, Conv1D, pooling and batch normalisation "
    "layers, which lstmcli runs"
)
WITHOUT_ATTENTION = "train the model with the mean of its steps in place of attention"
EXPORT_FROM_TORCH = (
    "export the model to ONNX, which records forward(), with "
    "torch.onnx.export(model, (example_input,), 'model.onnx'), and import that"
)
EXPORT_FROM_KERAS = (
    "export the model to ONNX, which records what its code does, with "
    "model.export('model.onnx', format='onnx') or tf2onnx, and import that"
)
LOOK_UP_OUTSIDE = "save the layers after it as a model, and feed that the vectors"
_MAX_NAMED = 20  # for each way round


class Unsupported(Error):
    """One or more obstacles, as pairs of what is in the way and how to get round it."""

    def __init__(self, obstacles: list[tuple[str, str]]) -> None:
        self.obstacles = obstacles
        by_advice: dict[str, list[str]] = {}
        for what, advice in dict.fromkeys(obstacles):
            by_advice.setdefault(advice, []).append(what)
        sentences = [f"{_subject(whats)} not supported; {a}" for a, whats in by_advice.items()]
        super().__init__(". Also, ".join(sentences))


def _subject(whats: list[str]) -> str:
    if len(whats) > _MAX_NAMED:
        whats = [*whats[:_MAX_NAMED], f"{len(whats) - _MAX_NAMED:,} more"]
    *others, last = whats
    if not others:
        return f"{last} is"
    if any("," in what for what in whats):  # then commas alone would not set them apart
        return f"{', and '.join(what.rstrip(',') for what in others)}, and {last} are"
    return f"{', '.join(others)} and {last} are"


def unsupported(what: str, advice: str = RETRAIN) -> Unsupported:
    return Unsupported([(what, advice)])


class Obstacles:
    """Gathers obstacles, so that a user need not meet them one at a time."""

    def __init__(self) -> None:
        self.found: list[tuple[str, str]] = []

    def add(self, what: str, advice: str = RETRAIN) -> None:
        self.found.append((what, advice))

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Keep the obstacles raised inside, and carry on after the block."""
        try:
            yield
        except Unsupported as error:
            self.found += error.obstacles

    def raise_any(self) -> None:
        if self.found:
            raise Unsupported(self.found)
