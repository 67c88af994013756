"""The bundled weights give the same in our engine as in PyTorch's own layers."""

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.layout.table_finder.maps import contrast
from lstmcli.page.ink import local_contrast
from tests.helpers import SAMPLES, SEVEN

torch = pytest.importorskip("torch")
F = torch.nn.functional


def tensor(array):
    return torch.tensor(np.array(array))


def bidirectional(layer, x):
    lstm = torch.nn.LSTM(x.shape[-1], layer.forward.units, batch_first=True, bidirectional=True)
    for way, parameters in zip((layer.forward, layer.backward), lstm.all_weights, strict=True):
        arrays = way.kernel.T, way.recurrent_kernel.T, way.bias, 0 * way.bias
        for parameter, array in zip(parameters, arrays, strict=True):
            parameter.copy_(tensor(array))
    return lstm(x)[0]


def convolution(layer, x):
    kernel = tensor(layer.kernel).permute(3, 2, 0, 1)
    return F.conv2d(
        x, kernel, tensor(layer.bias), layer.stride, [side // 2 for side in kernel.shape[2:]]
    )


def folded(layer, x):
    n = layer.size
    return torch.cat([x[..., dy::n, dx::n] for dy, dx in np.ndindex(n, n)], dim=1)


LAYERS = {
    "bidirectional": bidirectional,
    "columns_to_steps": lambda layer, x: x.permute(0, 3, 2, 1).flatten(2),
    "conv2d": convolution,
    "dense": lambda layer, x: F.linear(x, tensor(layer.kernel.T), tensor(layer.bias)),
    "depth_to_space": lambda layer, x: F.pixel_shuffle(x, 2),
    "skip": lambda layer, x: x + in_pytorch(layer.layers, x),
    "space_to_depth": folded,
    "upsample": lambda layer, x: F.interpolate(x, scale_factor=layer.size),
}
ACTIVATIONS = {"relu": F.relu, "sigmoid": F.sigmoid, "softmax": lambda z: z.softmax(-1)}


@torch.no_grad()
def in_pytorch(layers, x):
    for layer in layers:
        x = LAYERS[layer.TYPE](layer, x)
        x = ACTIVATIONS.get(getattr(layer, "activation", None), torch.clone)(x)
    return x


@pytest.mark.parametrize("name", ["21.5.jpg", "postcode.jpg", "reference.jpg"])
def test_numbers(name):
    model, line = lstmcli.load_model("numbers"), lstmcli.read(SAMPLES / "numbers" / name).image
    expected = in_pytorch(model.layers, tensor(line)[None, None])
    np.testing.assert_allclose(lstmcli.forward(model, line[None, ..., None]), expected, atol=1e-4)


def test_ink():
    model, page = lstmcli.load_model("ink"), local_contrast(Image.open(SEVEN).resize((112, 144)))
    expected = in_pytorch(model.layers, tensor(page).permute(2, 0, 1)[None]).permute(0, 2, 3, 1)
    assert expected.max() > 0.9
    np.testing.assert_allclose(lstmcli.forward(model, page[None]), expected, atol=1e-4)


def test_layout():
    photo = Image.open(SAMPLES / "tables" / "marks.jpg").convert("L").resize((384, 256))
    model, page = lstmcli.load_model("layout"), contrast(photo)
    expected = in_pytorch(model.layers, tensor(page)[None, None]).permute(0, 2, 3, 1)
    assert expected.max() > 2
    np.testing.assert_allclose(lstmcli.forward(model, page[None, ..., None]), expected, atol=1e-3)
