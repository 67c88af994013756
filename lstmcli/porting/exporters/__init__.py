"""A model as C or ONNX."""
