import argparse
import os
import pickle
import zipfile

import numpy as np
import pytest

import lstmcli
from lstmcli.porting.importers.importing import Choices, import_model
from tests.porting.support import refusal

torch = pytest.importorskip("torch", reason="PyTorch makes the files and the expected values")
nn = torch.nn


class Reader(nn.Module):
    def __init__(self, bias=True):
        super().__init__()
        torch.manual_seed(0)
        self.out = nn.Linear(6, 10, bias=bias)  # not in the order that they run
        self.rows = nn.LSTM(28, 4, 2, bias=bias, batch_first=True)
        self.hidden = nn.Linear(4, 6)

    def forward(self, x):
        return self.out(self.hidden(self.rows(x)[0][:, -1]).relu())


def check(path, expected, **choices):
    batch = torch.rand(3, 7, 28)
    outputs = lstmcli.forward(import_model(path, Choices(**choices)), batch)
    np.testing.assert_allclose(outputs, expected(batch).detach(), atol=1e-6)


@pytest.fixture(params=["zip", "older"])
def save(request, tmp_path):
    def save(value, **options):
        is_zip = request.param == "zip"
        torch.save(value, tmp_path / "m.pt", _use_new_zipfile_serialization=is_zip, **options)
        return tmp_path / "m.pt"

    return save


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("protocol", [2, 5])
def test_state_dict(save, bias, protocol):
    model = Reader(bias)
    check(save(model.state_dict(), pickle_protocol=protocol), model)


def test_checkpoint(save):
    model = Reader()
    moments = {n: {"exp_avg": torch.zeros_like(p)} for n, p in enumerate(model.parameters())}
    checkpoint = {
        "optimizer": {
            "state": moments,
            "param_groups": [{"weight_decay": 0, "betas": (0.9, 0.99)}],
        },
        "net": {f"module.{name}": value for name, value in model.named_parameters()},
        "best": np.float64(0.9),
        "loss": torch.tensor(0.1),
        "options": argparse.Namespace(rate=0.1, device=torch.device("cpu")),
        "random": torch.get_rng_state(),
    }
    check(save(checkpoint), model)


def test_tensors_that_share_a_storage_with_strides(save):
    model = Reader()
    flat = torch.cat([value.t().flatten() for value in model.state_dict().values()])
    views, start = {}, 0
    for name, value in model.state_dict().items():
        views[name] = flat[start : start + value.numel()].view(value.t().shape).t()
        start += value.numel()
    check(save(views), model)


@pytest.mark.parametrize("kind", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_types_in_both_containers(tmp_path, kind):
    from safetensors.torch import save_file

    model = Reader().to(kind)
    torch.save(model.state_dict(), tmp_path / "m.pt")
    save_file(model.state_dict(), tmp_path / "m.safetensors")
    check(tmp_path / "m.pt", model.float())
    check(tmp_path / "m.safetensors", model)


def test_options_stand_for_what_forward_does(save):
    model = Reader()

    def forward(x):
        last = model.rows((x - 0.2) / 0.4)[0][:, -1]
        return model.out(model.hidden(last).tanh()).softmax(1)

    choices = {"hidden_activation": "tanh", "output_activation": "softmax"}
    check(save(model.state_dict()), forward, mean=0.2, std=0.4, **choices)


@pytest.mark.parametrize(
    ("name", "module", "named"),
    [
        ("rows", nn.LSTM(28, 2, bidirectional=True), "bidirectional"),
        ("rows", nn.LSTM(28, 8, proj_size=4), "projection"),
        ("rows", nn.GRU(28, 4), "GRU"),
        ("extra", nn.Conv1d(28, 28, 3), "convolution (extra)"),
        ("extra", nn.BatchNorm1d(4), "batch normalisation"),
        ("extra", nn.LayerNorm(4), "normalisation (extra)"),
        ("extra", nn.Linear(28, 28), "extra, which takes 28"),
        ("h0", nn.Parameter(torch.zeros(4)), "tensor h0"),
    ],
)
def test_other_layers_are_named(save, name, module, named):
    model = Reader()
    setattr(model, name, module)
    assert named in refusal(save(model.state_dict()))


def test_whole_models_and_doubles_are_refused(save):
    assert "state_dict()" in refusal(save(nn.LSTM(2, 2)))
    assert "under a, b" in refusal(save({"a": Reader().state_dict(), "b": Reader().state_dict()}))


def test_code_is_not_run(save, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert "mkdir" in refusal(save({"net": Reader().state_dict(), "extra": MakesAFolder()}))
    (tmp_path / "plain.pkl").write_bytes(pickle.dumps(MakesAFolder()))
    assert "mkdir" in refusal(tmp_path / "plain.pkl")
    assert not (tmp_path / "ran").exists()


def test_a_small_file_of_huge_tensors(save):
    assert "256 MB" in refusal(save({"weight": torch.zeros(1).expand(10**5, 10**5)}))


@pytest.mark.parametrize("end", [0, -4])
def test_a_tensor_past_its_storage(tmp_path, end):
    torch.save(Reader().state_dict(), tmp_path / "m.pt")
    with (
        zipfile.ZipFile(tmp_path / "m.pt") as whole,
        zipfile.ZipFile(tmp_path / "cut.pt", "w") as cut,
    ):
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: end if name.endswith("data/0") else None])
    assert "past its storage" in refusal(tmp_path / "cut.pt")
