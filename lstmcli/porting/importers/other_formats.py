"""Model formats that we do not read, told apart so that a refusal can say what to use instead."""

from pathlib import Path

from lstmcli.errors import Error
from lstmcli.porting.importers.obstacles import unsupported
from lstmcli.porting.importers.pytorch.checkpoint import SAVE_ALONE

_USE_ITS_SOURCE = "import the Keras, PyTorch or ONNX model that it was converted from"
_SAVE_AS_KERAS = "load it in Keras and save it as .keras, or convert it to ONNX with tf2onnx"
_SAVED_MODEL = "a TensorFlow SavedModel", _SAVE_AS_KERAS
_CHECKPOINT = "a TensorFlow checkpoint", _SAVE_AS_KERAS
_BY_FLATBUFFER_MARK = {
    b"TFL3": ("a TensorFlow Lite (TFLite) model", _USE_ITS_SOURCE),
    b"ORTM": ("an ONNX Runtime .ort model", _USE_ITS_SOURCE),
    b"ET12": ("an ExecuTorch program", _USE_ITS_SOURCE),
}
_BY_SUFFIX = {
    ".pb": ("a TensorFlow graph or SavedModel", _SAVE_AS_KERAS),
    ".index": _CHECKPOINT,
    ".meta": _CHECKPOINT,
    ".data-00000-of-00001": _CHECKPOINT,
    ".mlmodel": ("a Core ML model", _USE_ITS_SOURCE),
    ".pt2": ("a torch.export program", SAVE_ALONE),
    ".json": ("a model's JSON without its weights", "save the whole model as .keras or .h5"),
}


def check_folder(path: Path) -> None:
    if (path / "saved_model.pb").is_file():
        raise unsupported(*_SAVED_MODEL)


def check_start(path: Path, start: bytes) -> None:
    """For the formats that could be taken for ONNX, or for nothing at all."""
    if found := _BY_FLATBUFFER_MARK.get(start[4:8]):
        raise unsupported(*found)
    if path.name == "saved_model.pb":
        raise unsupported(*_SAVED_MODEL)
    if path.suffix == ".mlmodel":
        raise unrecognised(path)


def unrecognised(path: Path) -> Error:
    if found := _BY_SUFFIX.get(path.suffix.lower()):
        return unsupported(*found)
    return Error("not a Keras, PyTorch, safetensors, ONNX or coef.h model; save it as one of those")
