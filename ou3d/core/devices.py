"""Where the work runs, and at what precision."""

import os
from typing import TYPE_CHECKING

from ou3d.core.errors import UserError

if TYPE_CHECKING:
    import torch


def cpu_count() -> int:
    """The CPUs allotted to this process, which under SLURM or taskset are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pick_device(name: str = "auto") -> "torch.device":
    import torch

    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda was asked for, but PyTorch sees no GPU: use --device cpu or auto")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def fastest_dtype(device: "torch.device") -> "torch.dtype":
    """bf16 where the hardware multiplies it natively; emulated, it is several times slower than fp32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
