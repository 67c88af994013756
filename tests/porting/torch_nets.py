"""Small PyTorch models, which make the files and the expected values."""

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="PyTorch makes the files and the expected values")
nn, functional = torch.nn, torch.nn.functional
STEPS = 14
BATCH = np.random.default_rng(0).normal(size=(2, STEPS, 3)).astype(np.float32)


class Net(nn.Module):
    def __init__(self, run, **modules):
        super().__init__()
        self.run = run
        torch.manual_seed(0)
        for name, module in modules.items():
            setattr(self, name, module)
        for name, tensor in self.state_dict().items():
            if tensor.is_floating_point():
                tensor.uniform_(0.5 if name.endswith("_var") else -0.7, 0.7)
        self.eval().requires_grad_(False)

    def forward(self, x):
        return self.run(self, x)


def gru(inputs=3, **settings):
    return nn.GRU(inputs, 4, batch_first=True, **settings)


def with_head(read_out, recurrent, width):
    return Net(lambda m, x: m.fc(read_out(*m.rnn(x))), rnn=recurrent, fc=nn.Linear(width, 2))


def exported(net, folder, example=BATCH, free=()):
    axes = {"x": {axis: f"axis{axis}" for axis in free}}
    path, example = folder / "m.onnx", torch.tensor(example)
    torch.onnx.export(net, (example,), path, input_names=["x"], dynamic_axes=axes, dynamo=False)
    return path
