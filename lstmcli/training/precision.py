"""Training in bfloat16, which is twice as fast on a processor that has it."""

import torch


def quickest_precision(is_training: bool = True) -> torch.autocast:
    """Elsewhere it would be emulated, which is slow, and which PyTorch's LSTM does not survive."""
    is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=is_training and is_native)
