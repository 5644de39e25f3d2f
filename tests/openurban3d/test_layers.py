import os
import subprocess
import sys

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
@pytest.mark.parametrize("onednn", [False, True])
def test_linear(dtype, gelu, onednn, monkeypatch):
    if not onednn:
        monkeypatch.setattr(layers, "onednn_works", lambda *_: False)
    x, weight, bias = random(3, 5, 24, dtype=dtype)[:, 1:], random(40, 24, dtype=dtype) / 4, random(40, dtype=dtype)
    expected = x.double() @ weight.double().T + bias.double()
    assert_near(layers.Linear(weight, bias, gelu)(x), F.gelu(expected, approximate=gelu) if gelu else expected)


@pytest.mark.parametrize("operator", ["_reorder_linear_weight", "_linear_pointwise"])
@pytest.mark.parametrize("changed", [None, lambda *given: torch.ops.aten.relu(*given), lambda *_: torch.zeros(1)])
def test_onednn_is_passed_over_if_its_operators_change(operator, changed, monkeypatch):
    monkeypatch.setattr(layers, "onednn_works", layers.onednn_works.__wrapped__)
    monkeypatch.setattr(torch.ops.mkldnn, operator, changed, raising=False)
    x, weight, bias = (random(*shape, dtype=torch.float32) for shape in [(3, 8), (5, 8), (5,)])
    assert_near(layers.Linear(weight, bias)(x), x @ weight.T + bias)


def test_onednn_may_be_limited_to_avx2():
    code = """
import torch
from ou3d.core.devices import fastest_dtype
from ou3d.encoders.layers import Linear
print(fastest_dtype(torch.device("cpu")))
for ones in torch.ones(8, 8), torch.ones(8, 8).bfloat16():
    print(Linear(ones, ones[0])(ones).max().item())
"""
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert printed.split() == [b"torch.float32", b"9.0", b"9.0"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_attention(dtype):
    qkv = random(2, 7, 3 * 32, dtype=dtype)
    heads = zip(*(part.chunk(2, dim=-1) for part in qkv.double().chunk(3, dim=-1)), strict=True)
    assert_near(layers.attention(qkv, 2), torch.cat([(q @ k.mT / 4).softmax(-1) @ v for q, k, v in heads], dim=-1))
