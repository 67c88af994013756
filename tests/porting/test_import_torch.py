import argparse
import collections
import datetime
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


def test_checkpoint_with_records_of_its_training(save):
    model = Reader()
    checkpoint = {
        "net": model.state_dict(),
        "saved": (datetime.datetime(2020, 1, 2), torch.__version__, torch.bfloat16, range(3)),
        "recent": collections.deque([0.5, 0.25], maxlen=5),
        "counts": collections.defaultdict(int, {3: 1}),
        "confusion": torch.eye(10),
        "class_weight": torch.ones(10),
        "mean": np.zeros(28),
    }
    check(save(checkpoint), model)
    notes = import_model(save(checkpoint)).provenance["notes"]
    assert "the checkpoint's other tensors are not weights: confusion, class_weight, mean" in notes


def test_a_checkpoint_with_no_checksums(tmp_path):
    model = Reader()
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(model.state_dict(), tmp_path / "m.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    check(tmp_path / "m.pt", model)


def test_a_wrong_checksum_is_still_damage(tmp_path):
    state = Reader().state_dict()
    torch.save(state, tmp_path / "m.pt")
    bias = state["out.bias"].numpy().tobytes()
    (tmp_path / "m.pt").write_bytes((tmp_path / "m.pt").read_bytes().replace(bias, bias[::-1]))
    assert "CRC" in refusal(tmp_path / "m.pt")


def test_a_key_chooses_a_state_dict(save):
    model, other = Reader(), Reader(bias=False)
    path = save({"last": {"net": other.state_dict()}, "best": {"net": model.state_dict()}})
    check(path, model, key="best/net")
    assert "with --key" in refusal(path, key="net")
    assert "one of last/net, best/net" in refusal(path, key="ema")


@pytest.mark.parametrize(
    "outside",
    [
        {"head": [torch.ones(3, 10)]},
        {"heads": {0: nn.Parameter(torch.ones(3, 10))}},
        {"options": argparse.Namespace(h0=torch.ones(2, 1, 4))},
        {"projection": np.ones((28, 28))},
    ],
)
@pytest.mark.parametrize("protocol", [2, 5])
def test_weights_outside_the_state_dict_are_not_dropped(save, outside, protocol):
    model = Reader()
    path = save({"net": model.state_dict(), **outside}, pickle_protocol=protocol)
    reason = refusal(path)
    assert f"the tensor {next(iter(outside))}" in reason
    assert "torch.onnx.export" in reason
    check(path, model, key="net")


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
        ("rows", nn.RNN(28, 4), "plain RNN"),
        ("extra", nn.Conv1d(28, 28, 3), "convolution (extra)"),
        ("extra", nn.BatchNorm1d(4), "out of place"),
        ("extra", nn.LayerNorm(4), "normalisation (extra)"),
        ("extra", nn.Linear(28, 28), "extra, which takes 28"),
        ("h0", nn.Parameter(torch.zeros(4)), "tensor h0"),
    ],
)
def test_other_layers_are_named(save, name, module, named):
    model = Reader()
    setattr(model, name, module)
    assert named in refusal(save(model.state_dict()))


def test_every_obstacle_is_named(save):
    modules = {
        "words": nn.Conv1d(4, 4, 3),
        "embedding": nn.Embedding(9, 4),
        "rnn": nn.RNN(4, 4),
        "lstm": nn.LSTM(4, 4, bidirectional=True),
        "heads": nn.MultiheadAttention(8, 2),
        "pool": nn.AdaptiveAvgPool1d(1),
        "fc": nn.Linear(8, 3),
    }
    reason = refusal(save(nn.ModuleDict(modules).state_dict()))
    named = ["convolution", "an embedding", "plain RNN", "--readout", "attention (heads", "pool"]
    assert all(words in reason for words in named), reason


def saved_chain(path, layers):
    """`layers` is like "lstm:4:6 fc:6:3". Those whose names end in lstm or coder are LSTMs."""
    from safetensors.torch import save_file

    modules = nn.ModuleDict()
    for name, inputs, outputs in (layer.split(":") for layer in layers.split()):
        kind = nn.LSTM if name.rstrip("12").endswith(("lstm", "coder")) else nn.Linear
        modules[name] = kind(int(inputs), int(outputs))
    (torch.save if path.suffix == ".pt" else save_file)(modules.state_dict(), path)
    return modules


@pytest.mark.parametrize("name", ["m.pt", "m.safetensors"])
@pytest.mark.parametrize(
    "layers",
    [
        "lstm:28:5 fc:5:28",
        "lstm:28:5 hidden:5:7 out:7:28",
        "lstm:28:5 fc2:5:5 fc10:5:5 decoder_fc:5:3",
        "lstm1:28:5 lstm2:5:5 fc1:5:5 fc2:5:3",
        "lstm:28:5 embedding:5:7 value:7:1",
    ],
)
def test_plain_chains(tmp_path, name, layers):
    modules = saved_chain(tmp_path / name, layers)

    def forward(x):
        x = x.transpose(0, 1)
        for module in modules.values():
            x = module(x)[0] if isinstance(module, nn.LSTM) else module(x)
        return x[-1]

    check(tmp_path / name, forward, hidden_activation="linear")


def test_a_forecast_of_one_value_without_its_order(tmp_path):
    saved_chain(tmp_path / "m.safetensors", "lstm:1:5 fc_1:5:7 fc:7:1")
    assert [dense.units for dense in import_model(tmp_path / "m.safetensors").denses] == [7, 1]


@pytest.mark.parametrize("name", ["m.pt", "m.safetensors"])
@pytest.mark.parametrize(
    "layers",
    [
        "fc1:4:4 lstm:4:4 fc2:4:3",
        "first:5:4 lstm:4:6 second:6:5",
        "lstm1:4:6 middle:6:6 lstm2:6:6 fc:6:3",
        "lstm1:4:6 fc1:6:3 fc2:3:6 lstm2:6:6 fc3:6:4",
        "lstm:4:4 input_layer:4:4",
        "encoder:4:6 decoder:6:6 fc:6:4",
        "lstm:4:4 backward_lstm:4:4 fc:4:3",
        "lstm:4:6 selfAttn:6:6 fc:6:3",
        "lstm:4:6 gate:6:6 fc:6:3",
        "lstm:4:6 fc_mu:6:6 fc_logvar:6:6",
        "lstm:4:6 fc:12:3",
    ],
)
def test_names_and_shapes_that_point_to_another_forward(tmp_path, name, layers):
    saved_chain(tmp_path / name, layers)
    assert "torch.onnx.export" in refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("m.pt", "spare:6:6 lstm:4:6 fc:6:3"),
        ("m.pt", "lstm:4:6 fc:6:3 spare:6:6"),
        ("m.pt", "lstm:4:6 fc2:6:6 fc1:6:6 out:6:3"),
        ("m.pt", "project:6:4 lstm:4:6"),
        ("m.safetensors", "lstm:4:6 wide:6:6 deep:6:6 out:6:3"),
    ],
)
def test_layers_that_shapes_cannot_place_are_not_moved(tmp_path, name, layers):
    saved_chain(tmp_path / name, layers)
    assert "torch.onnx.export" in refusal(tmp_path / name)


def test_a_module_under_two_names_is_not_run_twice(save):
    hidden = nn.Linear(6, 6)
    model = nn.ModuleDict({"lstm": nn.LSTM(4, 6), "hidden": hidden})
    model["head"] = nn.Sequential(hidden, nn.Linear(6, 3))
    assert "the very weights of hidden" in refusal(save(model.state_dict()))


def test_modules_with_no_weights(save):
    model = Reader()
    model.dropout, model.tanh = nn.Dropout(), nn.Tanh()
    assert "no weights (tanh)" in "".join(
        import_model(save(model.state_dict())).provenance["notes"]
    )
    model.gelu = nn.GELU()
    assert "gelu, a layer with no weights" in refusal(save(model.state_dict()))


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


@pytest.mark.parametrize("pruned", ["weight_ih_l0", "weight_hh_l0"])
@pytest.mark.parametrize("has_head", [False, True])
@pytest.mark.parametrize("choices", [{}, {"is_checked": True}, {"readout": "flatten"}])
def test_a_pruned_lstm_is_named_and_not_called_damaged(tmp_path, pruned, has_head, choices):
    from torch.nn.utils import prune

    net = nn.ModuleDict({"rows": nn.LSTM(3, 4)} | ({"out": nn.Linear(4, 2)} if has_head else {}))
    prune.l1_unstructured(net["rows"], pruned, 0.5)
    torch.save(net.state_dict(), tmp_path / "m.pt")
    assert "a pruned or reparametrised layer (rows)" in refusal(tmp_path / "m.pt", **choices)
