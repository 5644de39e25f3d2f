import pytest
import torch
from torch.nn import functional as F

from ou3d.core.devices import fastest_dtype
from ou3d.encoders import layers

DTYPES = {torch.float32, fastest_dtype(torch.device("cpu"))}


def random(*shape, dtype):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def assert_near(found, expected):
    assert (found - expected).norm() < (1e-5 if found.dtype == torch.float32 else 1e-2) * expected.norm()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("gelu", [None, "tanh", "none"])
@pytest.mark.parametrize("onednn", {False, layers.ONEDNN})
def test_linear(dtype, gelu, onednn, monkeypatch):
    monkeypatch.setattr(layers, "ONEDNN", onednn)
    x, weight, bias = random(3, 5, 24, dtype=dtype)[:, 1:], random(40, 24, dtype=dtype) / 4, random(40, dtype=dtype)
    expected = x.double() @ weight.double().T + bias.double()
    assert_near(layers.Linear(weight, bias, gelu)(x), F.gelu(expected, approximate=gelu) if gelu else expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_attention(dtype):
    qkv = random(2, 7, 3 * 32, dtype=dtype)
    heads = zip(*(part.chunk(2, dim=-1) for part in qkv.double().chunk(3, dim=-1)), strict=True)
    assert_near(layers.attention(qkv, 2), torch.cat([(q @ k.mT / 4).softmax(-1) @ v for q, k, v in heads], dim=-1))
