"""A model as coef.h, the article's five C arrays."""

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c.text import array, fill

NAMES = ("lstm_weights", "lstm_reweights", "lstm_bias", "dense_weights", "dense_bias")
_HOLDS = "coef.h holds one LSTM layer (sigmoid and tanh) and one Dense layer of sigmoids"


def write(model: Model) -> bytes:
    if not model.is_stack or model.lstms != model.recurrent_layers:
        kinds = ", ".join(dict.fromkeys(layer.TYPE for layer in model.layers))
        raise Error(f"{_HOLDS}, and this model's layers are {kinds}; use --to c", model.name)
    lstm = model.lstms[0]
    misfits = {
        f"{len(model.lstms)} LSTM layers": len(model.lstms) != 1,
        f"{len(model.denses)} Dense layers": len(model.denses) != 1,
        f"LSTM activations {', '.join(lstm.activations)}": not lstm.is_standard,
        f"{model.output_activation} outputs": model.output_activation != "sigmoid",
    }
    if reasons := [reason for reason, applies in misfits.items() if applies]:
        raise Error(
            f"{_HOLDS}, and this model has {' and '.join(reasons)}; use --to c",
            model.name,
        )
    # The article's program feeds pixel/255 as it is, so the scaling moves into the weights.
    model = model.for_pixels
    kernel = lstm.kernel.astype(np.float64) / model.std
    bias = lstm.bias - model.mean * kernel.sum(axis=0) if model.mean else lstm.bias
    arrays = kernel, lstm.recurrent_kernel, bias, model.denses[0].kernel, model.denses[0].bias
    definitions = (array(name, a, "") for name, a in zip(NAMES, arrays, strict=True))
    return fill("coef.h", arrays="\n\n".join(definitions)).encode()
