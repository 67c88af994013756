import numpy as np
import pytest

from lstmcli.engine import tuned
from lstmcli.training.synthetic.glyphs import Glyphs

torch = pytest.importorskip("torch")

from lstmcli.training.ink_network import InkLessons, InkNetwork  # noqa: E402
from lstmcli.training.long_run import LongRun  # noqa: E402
from lstmcli.training.number_network import NumberLessons, NumberNetwork  # noqa: E402


def test_a_run_learns_and_goes_on_from_its_checkpoint(tmp_path):
    def loss(network, rng):
        return (network(torch.ones(1)) - 3).square().sum()

    first = LongRun(torch.nn.Linear(1, 1), tmp_path / "run.pt", 0.05)
    next(first.train(loss, 500, seed=0))
    resumed = LongRun(torch.nn.Linear(1, 1), tmp_path / "run.pt", 0.05)
    assert resumed.step == 250
    assert torch.equal(resumed.network.weight, first.network.weight)
    assert len(list(resumed.train(loss, 500, seed=0))) == 1
    assert resumed.average(torch.ones(1)).item() == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize(
    ("network", "lessons", "shape", "to_outputs"),
    [
        (InkNetwork, InkLessons, (32, 48, 4), lambda logits: logits[0, ..., None].sigmoid()),
        (NumberNetwork, NumberLessons, (32, 40), lambda logits: logits[:, 0].softmax(-1)),
    ],
)
def test_a_trained_network_gives_the_same_in_our_engine(
    tmp_path, network, lessons, shape, to_outputs
):
    run = LongRun(network(), tmp_path / "run.pt", 1.0)
    assert np.isfinite(list(run.train(lessons(Glyphs()).loss, 2, seed=0))).all()
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    expected = to_outputs(run.average(torch.from_numpy(x)[None])).numpy()
    np.testing.assert_allclose(
        tuned.run(run.average.to_model(), np.atleast_3d(x)), expected, atol=1e-4
    )
