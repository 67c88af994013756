"""Combinations of layers that PyTorch runs, imported from state dicts, ONNX and Keras's layout."""

import json

import h5py
import numpy as np
import pytest
from click.testing import CliRunner

import lstmcli
from lstmcli.cli.import_ import command
from lstmcli.porting.importers.importing import Choices, import_model
from tests.porting.support import FIXTURES, invoke, refusal
from tests.porting.torch_nets import (
    BATCH,
    STEPS,
    Net,
    exported,
    functional,
    gru,
    nn,
    torch,
    with_head,
)


def both(inputs=3, **settings):
    return nn.LSTM(inputs, 4, batch_first=True, bidirectional=True, **settings)


def check(path, net, batch=BATCH, **choices):
    model = import_model(path, Choices(**choices))
    expected = net(torch.tensor(batch)).numpy()
    np.testing.assert_allclose(lstmcli.forward(model, batch), expected, 1e-5, 1e-5, strict=True)
    return model


def finals(h):
    return torch.cat([h[-2], h[-1]], 1)


def convolved(*front, width=4):
    def run(m, x):
        return m.rnn(m.front(x.transpose(1, 2)).transpose(1, 2))[0][:, -1]

    return Net(run, front=nn.Sequential(*front), rnn=gru(width))


READ_OUTS = {
    "mean": with_head(lambda y, h: y.mean(1), both(), 8),
    "max": with_head(lambda y, h: y.max(1)[0], gru(), 4),
    "flatten": with_head(lambda y, h: y.flatten(1), gru(num_layers=2), 4 * STEPS),
    "final-states": with_head(lambda y, h: finals(h), gru(num_layers=2, bidirectional=True), 8),
    "every-step": with_head(lambda y, h: y, both(bias=False), 8),
}
GRAPHS = READ_OUTS | {
    "ends": with_head(lambda y, h: torch.cat([y[:, 0, 4:], y[:, -1, :4]], 1), both(), 8),
    "backward-alone": with_head(lambda y, h: h[0][-1], both(), 4),
    "summed-finals": with_head(lambda y, h: h[0][0] + h[0][1], both(), 4),
    "summed-directions": with_head(lambda y, h: h[0].sum(0), both(), 4),
    "averaged-directions": with_head(lambda y, h: h[0].mean(0), both(), 4),
    "summed-steps": with_head(lambda y, h: (y[..., :4] + y[..., 4:]).relu().mean(1), both(), 4),
    "pooled": with_head(
        lambda y, h: functional.adaptive_avg_pool1d(y.transpose(1, 2), 1)[..., 0], gru(), 4
    ),
    "features-first": with_head(lambda y, h: y.transpose(1, 2).flatten(1), gru(), 4 * STEPS),
    "flipped": Net(lambda m, x: m.rnn(x.flip(1))[0].log_softmax(2), rnn=gru()),
    "scaler": Net(
        lambda m, x: m.rnn((x - torch.tensor([1.0, 2, 3])) / torch.tensor([4.0, 5, 6]))[1][0] * 9,
        rnn=gru(),
    ),
    "projected": Net(
        lambda m, x: m.norm(m.rnn(m.project(x).tanh())[0][:, -1]),
        project=nn.Linear(3, 5),
        rnn=gru(5),
        norm=nn.BatchNorm1d(4),
    ),
    "grouped": convolved(nn.Conv1d(3, 6, 3, 2, 1, groups=3), nn.AvgPool1d(3, 2, 1), width=6),
    "causal": convolved(nn.ConstantPad1d((4, 0), 0), nn.Conv1d(3, 4, 3, dilation=2), nn.Tanh()),
    "ceiling": convolved(nn.Conv1d(3, 4, 2), nn.MaxPool1d(2, ceil_mode=True), nn.BatchNorm1d(4)),
    "same": convolved(nn.Conv1d(3, 4, 4, padding="same"), nn.AvgPool1d(3, ceil_mode=True)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", GRAPHS)
def test_onnx(tmp_path, name):
    net = GRAPHS[name]
    assert check(exported(net, tmp_path), net).takes.shape == (STEPS, 3)
    if name not in ("flatten", "features-first"):
        model = check(exported(net, tmp_path, free=(0, 1)), net, BATCH[:, :11])
        assert model.takes.shape == (None, 3)


@pytest.mark.filterwarnings("ignore")
def test_onnx_that_sums_its_steps(tmp_path):
    net = with_head(lambda y, h: y.sum(1), gru(), 4)
    check(exported(net, tmp_path), net)
    assert "the number of steps" in refusal(exported(net, tmp_path, free=(1,)))


@pytest.mark.filterwarnings("ignore")
def test_onnx_that_squeezes_an_axis_of_unknown_length(tmp_path):
    net = with_head(lambda y, h: y[:, y.shape[1] - 1 :].squeeze(1), gru(), 4)
    path = exported(net, tmp_path, free=(0, 1))
    assert b"else_branch" in path.read_bytes()
    check(path, net)


@pytest.mark.filterwarnings("ignore")
def test_onnx_of_a_long_sequence_through_wide_layers(tmp_path):
    net = with_head(lambda y, h: y[:, -1], nn.GRU(3, 256, batch_first=True), 256)
    path = exported(net, tmp_path, np.zeros((1, 2000, 3), np.float32), free=(0,))
    assert import_model(path).takes.shape == (2000, 3)


@pytest.mark.filterwarnings("ignore")
def test_onnx_whose_input_has_a_row_for_each_feature(tmp_path):
    net = convolved(nn.Conv1d(3, 4, 3))
    turned = Net(lambda m, x: m.net(x.transpose(1, 2)), net=net)
    model = check(exported(turned, tmp_path, BATCH.swapaxes(1, 2)), net)
    assert "a row for each feature" in model.provenance["notes"][0]


@pytest.mark.parametrize("name", READ_OUTS)
def test_a_state_dict_with_its_read_out(tmp_path, name):
    torch.save(READ_OUTS[name].state_dict(), tmp_path / "m.pt")
    check(tmp_path / "m.pt", READ_OUTS[name], readout=name)


def test_batch_normalisation_in_a_state_dict(tmp_path):
    head = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.ReLU(), nn.Linear(5, 2))
    net = Net(
        lambda m, x: m.head(m.bn(m.rnn(x)[0][:, -1])), rnn=gru(), bn=nn.BatchNorm1d(4), head=head
    )
    torch.save(net.state_dict(), tmp_path / "m.pt")
    check(tmp_path / "m.pt", net)
    net.head = nn.Sequential(head[0], head[2], head[1], head[3])
    torch.save(net.state_dict(), tmp_path / "m.pt")
    assert "before or after an activation" in refusal(tmp_path / "m.pt")


def test_scalers_and_steps_are_kept(tmp_path):
    net, mean, std = READ_OUTS["mean"], [101325, 0, -4], [10, 2, 0.5]
    torch.save(net.state_dict(), tmp_path / "m.pt")
    raw = np.float32(BATCH * std + mean)
    expected = net(torch.tensor(np.float32((raw - np.array(mean)) / std))).numpy() * [3, 7] - 1
    np.save(tmp_path / "x.npy", raw)
    np.save(tmp_path / "y.npy", expected)
    line = "{0}/m.pt -o {0}/m.npz --check {0}/x.npy {0}/y.npy --steps 14 --mean 101325,0,-4"
    line += " --std 10,2,0.5 --output-scale 3,7 --output-offset -1 --readout"
    arguments = [word.format(tmp_path) for word in line.split()]
    for wrong, said in ("final-states", "Check failed: output ["), ("every-step", "the shape"):
        done = CliRunner().invoke(command, [*arguments, wrong])
        assert (done.exit_code, said in done.output) == (3, True)
        assert not (tmp_path / "m.npz").exists()
    done = CliRunner().invoke(command, [*arguments, "mean"])
    assert (done.exit_code, "4 outputs agree" in done.output) == (0, True)
    assert "pixel" not in done.output
    model = lstmcli.load_model(tmp_path / "m.npz")
    assert model.takes == ("sequence", (14, 3))
    np.testing.assert_allclose(lstmcli.forward(model, raw), expected, atol=1e-5)
    assert "has 2 numbers" in refusal(tmp_path / "m.pt", readout="mean", std=[1, 2])


def keras_arrays(module, suffix=""):
    """A PyTorch GRU's or Linear's arrays as Keras has them."""
    if isinstance(module, nn.Linear):
        return [module.weight.T, module.bias]
    names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
    kernel, recurrent, *biases = (
        getattr(module, f"{name}_l0{suffix}").numpy()[np.r_[4:8, 0:4, 8:12]].T for name in names
    )
    return [kernel, recurrent, np.stack(biases)]


def keras_file(path, layers, has_config=True):
    """`layers` has a name, a class, a config and arrays for each."""
    start = {"class_name": "InputLayer", "config": {"name": "in", "batch_shape": [None, STEPS, 3]}}
    listed = [{"class_name": kind, "config": {"name": name, **c}} for name, kind, c, _ in layers]
    with h5py.File(path, "w") as file:
        file.attrs["keras_version"], root = "2.15.0", file
        if has_config:
            model = {"class_name": "Sequential", "config": {"layers": [start, *listed]}}
            file.attrs["model_config"], root = json.dumps(model), file.create_group("model_weights")
        root.attrs["layer_names"] = [name for name, *_ in layers]
        for name, _, _, arrays in layers:
            root.create_group(name).attrs["weight_names"] = [f"w{n}" for n in range(len(arrays))]
            for index, array in enumerate(arrays):
                root[name][f"w{index}"] = np.asarray(array)
    return path


@pytest.mark.parametrize("has_config", [True, False])
@pytest.mark.parametrize(
    ("kind", "read_out", "width"),
    [
        ("GlobalMaxPooling1D", lambda y, h: y.max(1)[0], 8),
        ("Flatten", lambda y, h: y.flatten(1), 8 * STEPS),
        ("Dropout", lambda y, h: finals(h), 8),
    ],
)
def test_keras_read_outs(tmp_path, has_config, kind, read_out, width):
    net = with_head(read_out, gru(bidirectional=True), width)
    inner = {"reset_after": True, "return_sequences": kind != "Dropout"}
    arrays = keras_arrays(net.rnn) + keras_arrays(net.rnn, "_reverse")
    layers = [
        (
            "bidirectional",
            "Bidirectional",
            {"layer": {"class_name": "GRU", "config": inner}},
            arrays,
        ),
        ("global_max_pooling1d" if "Max" in kind else kind.lower(), kind, {}, []),
        ("dense", "Dense", {}, keras_arrays(net.fc)),
    ]
    check(keras_file(tmp_path / "m.h5", layers, has_config), net)


def test_keras_scaling_of_a_sensor_is_not_taken_for_pixels(tmp_path):
    mean, variance = torch.tensor([1.0, 2, 3]), torch.tensor([4.0, 9, 0.25])
    net = Net(lambda m, x: m.rnn((x / 50 - mean) / variance.sqrt())[1][0] * 2 + 5, rnn=gru())
    cudnn = [w.numpy()[np.r_[4:8, 0:4, 8:12]] for w in net.rnn.all_weights[0]]
    kernel = np.hstack([block.reshape(3, 4) for block in np.split(cudnn[0], 3)])
    arrays = [kernel, np.hstack(np.split(cudnn[1], 3)), np.hstack(cudnn[2:])]
    layers = [
        ("rescaling", "Rescaling", {"scale": 0.02}, []),
        ("adapted", "Normalization", {"axis": [2]}, [mean, variance, 7]),
        ("gru", "CuDNNGRU", {}, arrays),
        ("inverse", "Normalization", {"mean": 5, "variance": 4, "invert": True}, []),
    ]
    model = check(keras_file(tmp_path / "m.h5", layers), net)
    assert "pixel" not in str(model.provenance)
    layers[1][2]["axis"] = [1]
    assert "axis=[1]" in refusal(keras_file(tmp_path / "m.h5", layers))


def test_a_read_out_that_the_file_rules_out():
    path = FIXTURES / "cases" / "keras2-flatten" / "model.h5"
    assert "does not fit" in refusal(path, readout="last-step")
    assert "flattens exactly" in refusal(path, steps=99)


def test_check_takes_the_bytes_that_the_source_took(tmp_path):
    net = Net(lambda m, x: m.rnn(x / 255)[1][0], rnn=gru())
    layers = [
        ("rescaling", "Rescaling", {"scale": 1 / 255}, []),
        ("gru", "GRU", {"reset_after": True}, keras_arrays(net.rnn)),
    ]
    pixels = np.random.default_rng(0).integers(0, 256, BATCH.shape, np.uint8)
    np.save(tmp_path / "x.npy", pixels)
    np.save(tmp_path / "y.npy", net(torch.tensor(pixels)))
    check = "--check", tmp_path / "x.npy", tmp_path / "y.npy"
    path = keras_file(tmp_path / "m.h5", layers)
    assert "8 outputs agree" in invoke("import", path, "-o", tmp_path / "m.npz", *check)


def test_28_features_with_a_scaler_are_no_digit(tmp_path):
    torch.save(with_head(None, gru(28), 4).state_dict(), tmp_path / "m.pt")
    assert import_model(tmp_path / "m.pt", Choices(mean=range(28))).takes.kind == "sequence"
