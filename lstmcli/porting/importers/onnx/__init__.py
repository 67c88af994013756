"""ONNX files. Start at `onnx_graph.py`."""
