"""A transformer's two costly steps, each by the kernel that is fastest on its device."""

import torch
from torch.nn import functional as F

# The kernels that torch.compile would choose, without its minute of compiling.
ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


class Linear:
    """For inference. `gelu` is the approximation, "tanh" or "none", of a GELU that follows."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor, gelu: str | None = None) -> None:
        self.bias, self.gelu, self.packed = bias, gelu, ONEDNN and weight.is_cpu
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, 1024) if self.packed else weight

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        if self.packed:
            after = "gelu" if self.gelu else "none"
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, after, [], self.gelu or "")
        x = F.linear(x, self.weight, self.bias)
        return F.gelu(x, approximate=self.gelu) if self.gelu else x


def attention(qkv: torch.Tensor, heads: int) -> torch.Tensor:
    """[B, T, width] from queries, keys and values side by side in [B, T, 3 * width]."""
    parts = qkv.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    if qkv.is_cpu and qkv.dtype == torch.bfloat16:  # there torch's fused kernel runs at the speed of float32
        q, k, v = parts.contiguous()
        attended = (q.mul_(q.shape[-1] ** -0.5) @ k.mT).softmax(-1) @ v
    else:
        attended = F.scaled_dot_product_attention(*parts)
    return attended.transpose(1, 2).flatten(2)
