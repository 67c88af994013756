"""Read handwritten numbers with an LSTM. The names in `__all__` are the whole public API."""

TYPE_CHECKING = False  # without importing `typing`, which would delay the command's start
if TYPE_CHECKING:
    from lstmcli.api import *  # noqa: F403

__version__ = "0.2.0"
__all__ = [  # noqa: F405
    "Cell",
    "Character",
    "Check",
    "Error",
    "Field",
    "Form",
    "GRUValues",
    "LSTMValues",
    "Model",
    "Number",
    "Result",
    "Table",
    "forward",
    "load_model",
    "predict",
    "predict_many",
    "read",
    "read_forms",
    "read_many",
    "read_tables",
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
