"""Muon (Jordan et al. 2024) for the convolutions' kernels, and Adam for the rest."""

import torch
from torch import Tensor

MOMENTUM, SQUARES, DECAY = 0.9, 0.99, 0.03


class Muon(torch.optim.Optimizer):
    """It works on many tensors at a time, or a GPU would wait on Python."""

    def __init__(self, parameters: list[Tensor], rate: float) -> None:
        super().__init__(parameters, {"lr": rate})
        self.adam = torch.optim.Adam(
            [each for each in parameters if each.ndim != 3], rate, (MOMENTUM, SQUARES), fused=True
        )
        self.kernels = [each for each in parameters if each.ndim == 3]
        self.means = [torch.zeros_like(each) for each in self.kernels]

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.adam.param_groups[0]["lr"] = self.param_groups[0]["lr"]
        self.adam.step()
        gradients = [each.grad for each in self.kernels if each.grad is not None]
        torch._foreach_lerp_(self.means, gradients, 1 - MOMENTUM)
        torch._foreach_lerp_(gradients, self.means, MOMENTUM)
        torch._foreach_mul_(self.kernels, 1 - DECAY * rate)
        for shape in {each.shape for each in self.kernels}:
            pairs = [pair for pair in zip(self.kernels, gradients, strict=True) if pair[0].shape == shape]
            updates = _orthogonalised(torch.stack([gradient.flatten(0, 1) for _, gradient in pairs]))
            for (kernel, _), update in zip(pairs, updates, strict=True):
                kernel.sub_(update.view(shape), alpha=0.2 * len(update) ** 0.5 * rate)  # as large as a step of Adam


def _orthogonalised(tall: Tensor) -> Tensor:
    """Each of these matrices with all its singular values brought near 1."""
    matrices = tall / (tall.norm(dim=(1, 2), keepdim=True) + 1e-12)
    gram = matrices.mT @ matrices  # the iteration is carried out on this, which is far smaller
    identity = factor = torch.eye(tall.shape[2], device=tall.device)
    for _ in range(5):
        step = gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315) + 3.4445 * identity
        factor, gram = factor @ step, step @ gram @ step
    return matrices @ factor
