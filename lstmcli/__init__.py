"""Read a handwritten digit with an LSTM. The names in `__all__` are the whole public API."""

TYPE_CHECKING = False  # without importing `typing`, which would delay the command's start
if TYPE_CHECKING:
    from lstmcli.api import (
        Character,
        Error,
        GRUValues,
        LSTMValues,
        Model,
        Number,
        Result,
        forward,
        load_model,
        predict,
        predict_many,
        read,
        read_many,
        trace,
    )

__version__ = "0.1.0"
__all__ = [
    "Character",
    "Error",
    "GRUValues",
    "LSTMValues",
    "Model",
    "Number",
    "Result",
    "forward",
    "load_model",
    "predict",
    "predict_many",
    "read",
    "read_many",
    "trace",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `lstmcli --help` does not wait for NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'lstmcli' has no attribute {name!r}")
    from lstmcli import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
