"""PyTorch and safetensors files, each of which ends in `state_dict.py`."""
