"""Training and calibration. The only package that imports PyTorch."""
