"""A transformer's two costly steps, each by the kernel that is fastest on its device."""

from functools import cache

import torch
from torch.nn import functional as F


class Linear:
    """For inference. `gelu` is the approximation, "tanh" or "none", of a GELU that follows."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor, gelu: str | None = None) -> None:
        self.bias, self.gelu, self.packed = bias, gelu, weight.is_cpu and onednn_works(weight.dtype, gelu)
        self.weight = _pack(weight) if self.packed else weight

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        return (_packed_linear if self.packed else _plain_linear)(x, self.weight, self.bias, self.gelu)


@cache
def onednn_works(dtype: torch.dtype, gelu: str | None) -> bool:
    """Its kernels are those that torch.compile would choose, without the minute of compiling. But they are private."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    weight = torch.linspace(-1, 1, 12, dtype=dtype).view(3, 4)
    x, bias = weight[None] / 2, weight[:, 0].clone()
    try:
        found = _packed_linear(x, _pack(weight), bias, gelu)
        return torch.allclose(found, _plain_linear(x, weight, bias, gelu), atol=0.03)
    except AttributeError, RuntimeError, TypeError:
        return False


def _pack(weight: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, 1024)


def _packed_linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, gelu: str | None) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "gelu" if gelu else "none", [], gelu or "")


def _plain_linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, gelu: str | None) -> torch.Tensor:
    x = F.linear(x, weight, bias)
    return F.gelu(x, approximate=gelu) if gelu else x


def attention(qkv: torch.Tensor, heads: int) -> torch.Tensor:
    """[B, T, width] from queries, keys and values side by side in [B, T, 3 * width]."""
    parts = qkv.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    if qkv.is_cpu and qkv.dtype == torch.bfloat16:  # there torch's fused kernel runs at the speed of float32
        q, k, v = parts.contiguous()
        attended = (q.mul_(q.shape[-1] ** -0.5) @ k.mT).softmax(-1) @ v
    else:
        attended = F.scaled_dot_product_attention(*parts)
    return attended.transpose(1, 2).flatten(2)
