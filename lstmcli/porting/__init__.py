"""Models in from other frameworks, out to C and ONNX, and the check of a port."""
