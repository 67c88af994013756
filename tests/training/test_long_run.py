import numpy as np
import pytest

from lstmcli.engine import tuned
from lstmcli.network.model import Input, Model
from lstmcli.training.fresh import dense
from lstmcli.training.synthetic.glyphs import Glyphs

torch = pytest.importorskip("torch")

from lstmcli.training.ink_lessons import InkLessons, ink_network  # noqa: E402
from lstmcli.training.layout_lessons import LayoutLessons, layout_network  # noqa: E402
from lstmcli.training.long_run import LongRun  # noqa: E402
from lstmcli.training.module import Network  # noqa: E402
from lstmcli.training.number_lessons import (  # noqa: E402
    NumberLessons,
    number_network,
    quick_network,
)

SIDES = (1, 2), (2, 2), (2, 1)


def test_a_run_learns_and_goes_on_from_its_checkpoint(tmp_path):
    def loss(network, rng):
        return (network(torch.ones(1, 1, 1)) - 3).square().sum()

    def line():
        layers = [dense(np.random.default_rng(0), *sides, "linear") for sides in SIDES]
        return Network(Model(layers, Input.sequence(1)))

    first = LongRun(line(), tmp_path / "run.pt", 0.05)
    next(first.train(loss, 500, seed=0))
    resumed = LongRun(line(), tmp_path / "run.pt", 0.05)
    assert resumed.step == 250
    assert all(map(torch.equal, resumed.network.parameters(), first.network.parameters()))
    assert len(list(resumed.train(loss, 500, seed=0))) == 1
    assert resumed.average(torch.ones(1, 1, 1)).item() == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize(
    ("network", "lessons", "shape", "to_outputs"),
    [
        (ink_network, InkLessons, (32, 48, 4), lambda logits: logits[0].sigmoid()),
        (layout_network, LayoutLessons, (128, 256, 1), lambda logits: logits[0]),
        (number_network, NumberLessons, (32, 40, 1), lambda logits: logits[0].softmax(-1)),
        (quick_network, NumberLessons, (32, 40, 1), lambda logits: logits[0].softmax(-1)),
    ],
)
def test_a_trained_network_gives_the_same_in_our_engine(
    tmp_path, network, lessons, shape, to_outputs
):
    run = LongRun(network(np.random.default_rng(0)), tmp_path / "run.pt", 1.0)
    assert np.isfinite(list(run.train(lessons(Glyphs()).loss, 2, seed=0))).all()
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    expected = to_outputs(run.average(torch.from_numpy(x)[None])).numpy()
    np.testing.assert_allclose(tuned.run(run.average.to_model(), x), expected, atol=1e-4)
