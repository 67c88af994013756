"""`import --check` on weights alone, with PyTorch's own outputs."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

import lstmcli
from tests.porting.support import FIXTURES, invoke, refusal, saved
from tests.porting.torch_nets import BATCH, Net, exported, gru, nn, torch, with_head

OTHER = np.random.default_rng(1).normal(0, 3, (5, *BATCH.shape[1:])).astype(np.float32)


def checked(net, folder, *options, batch=BATCH, code=0):
    torch.save(net.state_dict(), folder / "m.pt")
    np.save(folder / "x.npy", batch)
    np.save(folder / "y.npy", net(torch.tensor(batch)))
    options = "--check", folder / "x.npy", folder / "y.npy", *options
    said = invoke("import", folder / "m.pt", "-o", folder / "m.npz", *options, code=code)
    assert (folder / "m.npz").exists() == (code == 0)
    return said


def deep(run):
    return Net(run, rnn=gru(), a=nn.Linear(4, 7), b=nn.Linear(7, 6), c=nn.Linear(6, 5))


def skipping(run, outputs):
    return Net(lambda m, x: run(m.fc(m.rnn(x)[0]), x), rnn=gru(), fc=nn.Linear(4, outputs))


NETS = {
    "the mean of the steps, with tanh between the Dense layers and softmax on the outputs": deep(
        lambda m, x: m.c(m.b(m.a(m.rnn(x)[0].mean(1)).tanh()).tanh()).softmax(1)
    ),
    "the last step, with relu after the read-out and sigmoid and then nothing between": deep(
        lambda m, x: m.c(m.b(m.a(m.rnn(x)[0][:, -1].relu()).sigmoid()))
    ),
    "the final states.": with_head(lambda y, h: torch.cat([*h], 1), gru(bidirectional=True), 8),
    "all the steps as one vector.": with_head(lambda y, h: y.flatten(1), gru(), 56),
    "every step, with the input added": skipping(lambda y, x: y + x, 3),
    "every step, with input 2 added": skipping(lambda y, x: y + x[..., 2:], 1),
    "the last step, with input 1 added": skipping(lambda y, x: (y + x[..., 1:2])[:, -1], 3),
    "every step, with a decoder that is fed 5 copies": Net(
        lambda m, x: m.out(m.decoder(m.encoder(x)[0][:, -1:].repeat(1, 5, 1))[0]),
        encoder=gru(),
        decoder=gru(4),
        out=nn.Linear(4, 2),
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("found", NETS)
def test_what_it_finds_holds_on_other_input_and_is_what_onnx_records(tmp_path, found):
    assert f"It found that it reads {found}" in checked(NETS[found], tmp_path)
    invoke("import", exported(NETS[found], tmp_path), "-o", tmp_path / "onnx.npz")
    for name in "m.npz", "onnx.npz":
        outputs = lstmcli.forward(tmp_path / name, OTHER)
        np.testing.assert_allclose(outputs, NETS[found](torch.tensor(OTHER)), 0, 1e-5, strict=True)


def test_options_say_the_same_with_no_check(tmp_path):
    net = deep(lambda m, x: m.c(m.b(m.a(m.rnn(x)[0].relu()).tanh())) + x[..., 1:2])
    torch.save(net.state_dict(), tmp_path / "m.pt")
    command = "import", tmp_path / "m.pt", "-o", tmp_path / "m.npz", "--unchecked"
    assert "--skip all does not fit" in invoke(*command, "--skip", "all", code=1)
    assert "has 3 names" in invoke(*command, "--hidden-activation", "relu,relu,relu", code=1)
    options = "--readout every-step --readout-activation relu --hidden-activation tanh,linear"
    invoke(*command, *options.split(), "--skip", 1)
    outputs = lstmcli.forward(tmp_path / "m.npz", OTHER)
    np.testing.assert_allclose(outputs, net(torch.tensor(OTHER)), 0, 1e-5)


def test_an_option_is_never_searched_past(tmp_path):
    net = NETS["every step, with the input added"]
    assert "None of the usual" in checked(net, tmp_path, "--skip", "none", code=3)


def test_a_skip_is_from_the_scaled_input_and_before_the_outputs_scaling(tmp_path):
    mean, std = torch.tensor([5.0, -3, 40]), torch.tensor([2.0, 1, 8])
    inner = NETS["every step, with input 2 added"]
    net = Net(lambda m, x: 8 * m.net((x - mean) / std) + 40, net=inner)
    options = "--mean", "5,-3,40", "--std", "2,1,8", "--output-scale", 8, "--output-offset", 40
    assert "input 2 added" in checked(net, tmp_path, *options)


def test_arrays_with_their_steps_first_as_in_pytorchs_default(tmp_path):
    net = Net(lambda m, x: m.fc(m.rnn(x)[0]), rnn=nn.LSTM(3, 4), fc=nn.Linear(4, 2))
    assert "the steps on their first axis" in checked(net, tmp_path, batch=BATCH.swapaxes(0, 1))
    expected = net(torch.tensor(OTHER.swapaxes(0, 1))).swapaxes(0, 1)
    np.testing.assert_allclose(lstmcli.forward(tmp_path / "m.npz", OTHER), expected, 0, 1e-5)


def test_a_square_input_that_the_model_turns_is_not_passed(tmp_path):
    net = Net(lambda m, x: m.rnn(x.transpose(1, 2))[0][:, -1], rnn=gru())
    assert "Check failed" in checked(net, tmp_path, batch=BATCH[:, :3], code=3)


def test_outputs_that_happen_to_be_positive_do_not_rule_out_a_relu(tmp_path):
    folder = FIXTURES / "sensors" / "weights-relu"
    options = "--check", folder / "input.npy", folder / "expected.npy", "-o", tmp_path / "m.npz"
    said = invoke("import", folder / "model.pt", *options, code=3)
    assert all(f"--output-activation {name}\n" in said for name in ("linear", "relu"))
    assert not list(tmp_path.iterdir())


def test_a_relu_that_no_input_could_reach_is_no_rival(tmp_path):
    net = with_head(lambda y, h: y[:, -1], gru(), 4)
    net.fc.bias += 4  # h is within 1, and each of its four weights within 0.7
    assert "it reads the last step." in checked(net, tmp_path)


@pytest.mark.parametrize(
    ("batch", "named"), [(BATCH[:, :1], "--readout mean"), (BATCH * [1, 1, 0], "--skip 2")]
)
def test_input_that_cannot_tell_is_refused(tmp_path, batch, named):
    net = with_head(lambda y, h: y[:, -1], gru(), 4)
    options = ["--skip", "none"] if "readout" in named else []
    said = checked(net, tmp_path, *options, batch=np.float32(batch), code=3)
    assert "would differ on other input" in said
    assert named in said


def test_a_digits_blank_last_row_is_no_sign_of_a_skip(tmp_path):
    images = np.pad(
        np.random.default_rng(0).random((4, 20, 28), np.float32), [(0, 0), (4, 4), (0, 0)]
    )
    net = Net(lambda m, x: m.fc(m.rnn(x)[0][:, -1]), rnn=gru(28), fc=nn.Linear(4, 10))
    assert "it reads the last step." in checked(net, tmp_path, batch=images)


def test_an_unusual_model_is_refused(tmp_path):
    net = deep(lambda m, x: m.c(m.b(nn.functional.gelu(m.a(m.rnn(x)[0][:, -1])))))
    assert "None of the usual" in checked(net, tmp_path, code=3)


def test_the_refusal_shows_lines_that_save_the_two_arrays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = NETS["the final states."]
    torch.save(net.state_dict(), "m.pt")
    said = invoke("import", "m.pt", "-o", "m.npz", code=1)
    assert [path.name for path in tmp_path.iterdir()] == ["m.pt"]
    lines = [line.strip() for line in said.splitlines() if line.startswith("    ")]
    exec("\n".join(lines), {"model": net, "torch": torch, "x": BATCH.astype(float)})
    invoke("import", "m.pt", "-o", "m.npz", "--check", "x.npy", "y.npy")
    keras = invoke("import", FIXTURES / "keras3.weights.h5", "-o", "k.npz", code=1)
    assert "model.predict(x)" in keras


def test_a_flipped_bit_is_refused_and_an_old_import_of_one_is_pointed_out(tmp_path):
    path = shutil.copy(FIXTURES / "keras2-stacked.h5", tmp_path / "m.h5")
    with h5py.File(path, "r+") as file:
        group = file["model_weights/z"]
        kernel = group[group.attrs["weight_names"][0]]
        kernel[0, 0] = (np.float32(2.0**-6).view(np.uint32) ^ 1 << 30).view(np.float32)
    assert "5.3e+36" in refusal(path)

    model = lstmcli.load_model("article")
    lstm, *rest = model.layers
    kernel = lstm.kernel.copy()
    kernel[0, 0] = 5e36
    damaged = replace(model, layers=(replace(lstm, kernel=kernel), *rest))
    said = invoke("export", "--to", "c", "-m", saved(damaged, tmp_path), "-o", tmp_path)
    assert "warning" in said
    assert "5e+36" in said
