import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import lstmcli
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.pool1d import AveragePool1D, MaxPool1D
from lstmcli.network.model import Input, Model
from lstmcli.porting.exporters import onnx_export
from lstmcli.porting.importers.importing import import_model
from tests.helpers import random_model
from tests.porting.support import (
    COMBINATIONS,
    FIXTURES,
    MODELS,
    assert_same_layers,
    check_fixture,
    refusal,
)

RNG = np.random.default_rng(0)
CONSTANTS = {
    name: RNG.normal(0, 0.5, shape).astype(np.float32)
    for name, shape in {
        "W": (1, 16, 4), "R": (1, 16, 4), "B": (1, 32), "P": (1, 12),
        "W3": (1, 12, 4), "R3": (1, 12, 4), "B3": (1, 24),
        "H": (1, 4, 4), "K": (4, 4), "b": (4,), "s": (),
    }.items()
} | {str(n): np.array([n]) for n in (-99, -1, 0, 1, 2, 4)}  # fmt: skip
START = "t = Transpose<perm=[1,0,2]>(x)\n"
LSTM = START + "all, last, cell = LSTM<hidden_size=4>(t, W, R, B)\n"
H = LSTM + 'h = Squeeze(last, "0")\n'


def graph(tmp_path, body):
    """Every length is 4, so that no mix-up of axes shows in a shape."""
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 15]> g (float[4,4,4] x) => (float[] y) {{ {body} }}'
    )
    used = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        numpy_helper.from_array(CONSTANTS[n], n) for n in used & {*CONSTANTS}
    )
    onnx.save(model, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def in_runtime(source, batch):
    session = onnxruntime.InferenceSession(source)
    return session.run(None, {session.get_inputs()[0].name: batch})[0]


@pytest.mark.parametrize(
    "name", ["torch-default", "torch-any-batch", "torch-traced", "keras2", "keras3"]
)
def test_what_exporters_write(name):
    check_fixture(name[:5], f"{name}.onnx")


@pytest.mark.parametrize(
    "body",
    [
        H + "y = Gemm<alpha=0.5, beta=2.0, transB=1>(h, K, b)",
        H + "r = Relu(h)\n m = MatMul(r, K)\n a = Sub(b, m)\n y = Div(a, s)",
        H + "m = MatMul(h, K)\n y = HardSigmoid(m)",
        START + "all, y = GRU<hidden_size=4>(t, W3, R3, B3)",
        START + "all, y = GRU<hidden_size=4, linear_before_reset=1>(t, W3, R3, B3)",
        LSTM + "n = Constant<value_ints=[4, 4, 4, 4]>()\n"
        "u = ReverseSequence(t, n)\n z, back = LSTM<hidden_size=4>(u, R, W)\n y = Mul(back, last)",
        START + 'all, y = LSTM<hidden_size=4, direction="reverse">(t, W, R)',
        START + 'u = Slice(t, "-1", "-99", "0", "-1")\n all, y = LSTM<hidden_size=4>(u, W, R)',
        START + "u = Mul(t, b)\n all, y = LSTM<hidden_size=4>(u, W, R)",
        LSTM + 'u = Squeeze(all, "1")\n v = Relu(u)\n z, y = LSTM<hidden_size=4>(v, W, R)',
        LSTM + 'y = Gather(all, "0")',
        H + "y = LogSoftmax(h)",
        H + "m = MatMul(h, K)\n y = Add(m, h)",
        LSTM + "u, v, w, y = Split(all)",
        H + 'e = Equal("0", "1")\n n = Where(e, "2", "1")\n'
        "r = Concat<axis=0>(n, n)\n y = Tile(h, r)",
        LSTM + 'm = MatMul(all, K)\n y = Gather(m, "-1")',
        "a = Mul(s, x)\n c = Add(a, s)\n" + H.replace("(x)", "(c)") + "y = Softmax(h)",
        START
        + 'all, y = LSTM<hidden_size=4, activations=["HardSigmoid", "Relu", "Tanh"]>(t, W, R)',
    ],
)
def test_graphs_give_what_the_runtime_gives(tmp_path, body):
    path, batch = graph(tmp_path, body), RNG.random((4, 4, 4), np.float32)
    expected = in_runtime(path, batch).reshape(4, 4)
    np.testing.assert_allclose(lstmcli.forward(import_model(path), batch), expected, atol=1e-5)


def test_an_input_with_its_steps_first(tmp_path):
    path, batch = (
        graph(tmp_path, "all, y = LSTM<hidden_size=4>(x, W, R, B)"),
        RNG.random((4, 4, 4), np.float32),
    )
    model = import_model(path)
    outputs = lstmcli.forward(model, batch.swapaxes(0, 1))
    np.testing.assert_allclose(outputs, in_runtime(path, batch)[0], atol=1e-5)
    assert "the steps" in model.provenance["notes"][0]


def test_the_batch_first_layout(tmp_path):
    batch = RNG.random((4, 4, 4), np.float32)
    expected = in_runtime(graph(tmp_path, H + "y = Identity(h)"), batch)
    path = graph(tmp_path, "all, y = LSTM<hidden_size=4, layout=1>(x, W, R, B)")
    np.testing.assert_allclose(lstmcli.forward(import_model(path), batch), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (START + 'all, y = LSTM(t, W, R, B, "", "", "", P)', "peepholes"),
        (START + 'all, y = LSTM(t, W, R, B, "", H)', "initial state"),
        (START + 'all, y = LSTM(t, W, R, B, "2")', "sequence_lens"),
        (START + "all, y = LSTM<clip=1.0>(t, W, R)", "clip"),
        (START + "all, y = LSTM<input_forget=1>(t, W, R)", "input_forget"),
        (START + 'all, y = LSTM<activations=["Elu", "Tanh", "Tanh"]>(t, W, R)', "Elu"),
        (START + "all, y = RNN(t, W, R)", "RNN"),
        (LSTM + 'y = Gather(all, "1")', "one step or all of them"),
        (LSTM + "y = ReduceMean<axes=[2]>(all)", "all the steps"),
        (LSTM + "y = ReduceMean<axes=[3]>(all)", "all the steps"),
        ("c = MaxPool<kernel_shape=[2], dilations=[2]>(x)\n all, y = LSTM(c, W, R)", "MaxPool"),
        ("t = Transpose<perm=[2,0,1]>(x)\n all, y = LSTM(t, W, R)", "transposed"),
        (START + 'u = Slice(t, "0", "2", "0")\n all, y = LSTM(u, W, R)', "cut"),
        ("n = Constant<value_ints=[4, 8, 2]>()\n t = Reshape(x, n)\n y = LSTM(t, W, R)", "Reshape"),
        (
            LSTM + 'u = Squeeze(all, "1")\n v = Transpose<perm=[1,0,2]>(u)\n z, y = LSTM(v, W, R)',
            "transposed",
        ),
        (LSTM + "y = MatMul(cell, K)", "cell state"),
        (H + "y = Gemm<transA=1>(h, K)", "units of one step"),
        (H + "y = Softmax<axis=0>(h)", "units of one step"),
        (H + "m = MatMul(h, K)\n k = Tanh(h)\n y = Add(m, k)", "two branches"),
        (H + "m = MatMul(h, K)\n y = Add(m, K)", "Add"),
        (H + "m = MatMul(h, K)\n y = Div(b, m)", "Div"),
        (H + "y = MatMul(K, h)", "MatMul"),
        (H + "y = HardSigmoid<alpha=0.3>(h)", "alpha 0.3"),
        (H + "y = Cast<to=7>(h)", "Cast"),
        (H + "n = Constant<value_ints=[99999, 99999]>()\n y = ConstantOfShape(n)", "too large"),
        ("y = MatMul(x, K)", "unrolled"),
    ],
)
def test_graphs_that_we_do_not_compute(tmp_path, body, named):
    assert named in refusal(graph(tmp_path, body))


def test_every_obstacle_is_named(tmp_path):
    body = (
        START + 'all, last = LSTM<clip=1.0>(t, W, R, B, "", H, "", P)\n'
        "e = Erf(last)\n u, v = LSTM<input_forget=1>(e, W, R)\n y = ArgMax(v)"
    )
    reason = refusal(graph(tmp_path, body))
    for named in ["clip", "peepholes", "initial state", "Erf", "input_forget", "ArgMax"]:
        assert named in reason
    assert "export the model without it" in reason
    assert "train a model of" in reason


def test_an_embedding_is_named(tmp_path):
    assert "embedding" in refusal(graph(tmp_path, "t = Gather(K, x)\n all, y = LSTM(t, W, R)"))


@pytest.mark.parametrize("raw", [True, False])
def test_bfloat16_weights(tmp_path, raw):
    path = graph(tmp_path, H + "k = Cast<to=1>(K)\n y = MatMul(h, k)")
    model = onnx.load(path)
    [kernel] = [tensor for tensor in model.graph.initializer if tensor.name == "K"]
    bits = np.tile(np.uint16([0x3F80, 0xC000, 0x3F00, 0x4040]), 4)  # 1, -2, 0.5 and 3
    data = {"raw_data": bits.tobytes()} if raw else {"int32_data": bits.tolist()}
    kernel.CopyFrom(onnx.TensorProto(name="K", dims=[4, 4], data_type=kernel.BFLOAT16, **data))
    onnx.save(model, path)
    assert import_model(path).denses[0].kernel.tolist() == [[1, -2, 0.5, 3]] * 4


def test_a_free_length_is_not_built_into_the_weights(tmp_path):
    steps = "n = Shape<start=1, end=2>(x)\n f = Cast<to=1>(n)\n"
    path = graph(tmp_path, H + steps + "m = MatMul(h, K)\n y = Div(m, f)")
    model = onnx.load(path)
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "steps"
    onnx.save(model, path)
    assert "number of steps" in refusal(path)


@pytest.mark.parametrize("location", ["../weights", "{folder}/weights", "link", "absent"])
def test_weights_must_be_beside_the_model(tmp_path, location):
    shutil.copy(FIXTURES / "torch-default.onnx.data", tmp_path / "weights")
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "link").symlink_to(tmp_path / "weights")
    model = onnx.load(FIXTURES / "torch-default.onnx", load_external_data=False)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = location.format(folder=tmp_path)
    (tmp_path / "in" / "m.onnx").write_bytes(model.SerializeToString())
    assert ("not beside it" if location == "absent" else "own folder") in refusal(
        tmp_path / "in" / "m.onnx"
    )


def test_a_tensor_that_claims_to_be_huge(tmp_path):
    model = helper.make_model(helper.make_graph([], "g", [], [], [onnx.TensorProto(dims=[10**9])]))
    onnx.save(model, tmp_path / "m.onnx")
    assert "256 MB" in refusal(tmp_path / "m.onnx")


@pytest.mark.parametrize("name", MODELS)
def test_an_export_is_valid_runs_and_imports_again(tmp_path, name):
    model = MODELS[name]
    data = onnx_export.write(model)
    onnx.checker.check_model(data, full_check=True)
    for shape in [(1, 28), (5, 3)]:
        batch = RNG.random((*shape, model.inputs), np.float32)
        np.testing.assert_allclose(
            in_runtime(data, batch), lstmcli.forward(model, batch), atol=1e-4
        )
    (tmp_path / "m.onnx").write_bytes(data)
    again = import_model(tmp_path / "m.onnx")
    assert_same_layers(again, model)
    assert (
        np.float32([again.mean, again.std]).tolist() == np.float32([model.mean, model.std]).tolist()
    )


@pytest.mark.parametrize("name", COMBINATIONS)
def test_every_kind_of_layer_goes_out_and_comes_back(tmp_path, name):
    model = COMBINATIONS[name]
    (tmp_path / "m.onnx").write_bytes(data := onnx_export.write(model))
    onnx.checker.check_model(data, full_check=True)
    batch = RNG.normal(size=(3, *model.takes.shape)).astype(np.float32)
    expected = in_runtime(data, batch)
    # Sub-windows go out only.
    for each in [model] if name == "windows" else [model, import_model(tmp_path / "m.onnx")]:
        np.testing.assert_allclose(lstmcli.forward(each, batch), expected, 0, 1e-5, strict=True)


@pytest.mark.parametrize("kind", ["conv", "max", "average"])
def test_same_padding_with_a_stride_past_the_window(tmp_path, kind):
    """By Keras's rule, 2 taps in strides of 6 read rows 0 and 1, 6 and 7, and so on."""
    windows = {
        "conv": Conv1D(np.full((2, 1, 1), 0.5), [0], 6, padding="same"),
        "max": MaxPool1D(2, 6, "same"),
        "average": AveragePool1D(2, 6, "same"),
    }
    lstm = random_model(inputs=1).layers[0]
    data = onnx_export.write(Model([windows[kind], lstm], Input.sequence(1)))
    (tmp_path / "m.onnx").write_bytes(data)
    again = import_model(tmp_path / "m.onnx")
    for steps in range(8, 13):
        batch = np.arange(steps, dtype=np.float32).reshape(1, -1, 1) / 8
        expected = lstm.apply(np.float32([[[1], [7]] if kind == "max" else [[0.5], [6.5]]]) / 8)
        for outputs in in_runtime(data, batch), lstmcli.forward(again, batch):
            np.testing.assert_allclose(outputs, expected, atol=1e-6)


def test_a_large_std_of_our_own_is_not_taken_for_a_division_by_255(tmp_path):
    (tmp_path / "m.onnx").write_bytes(onnx_export.write(random_model(std=256.0)))
    assert import_model(tmp_path / "m.onnx").std == 256
