"""Muon (Jordan et al. 2024) for the convolutions' kernels, and Adam for the rest."""

import torch
from torch import Tensor

from ou3d.core.devices import fastest_dtype

MOMENTUM, SQUARES, DECAY = 0.9, 0.99, 0.03


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: list[Tensor], rate: float) -> None:
        super().__init__(parameters, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for parameter in (each for each in group["params"] if each.grad is not None):
            gradient, state = parameter.grad, self.state[parameter]
            mean = state.setdefault("mean", torch.zeros_like(gradient)).lerp_(gradient, 1 - MOMENTUM)
            if parameter.ndim == 3:
                parameter.mul_(1 - DECAY * group["lr"])
                update = _orthogonalised(gradient.lerp(mean, MOMENTUM).flatten(0, 1)).view_as(parameter)
            else:
                squares = state.setdefault("squares", gradient**2).lerp_(gradient**2, 1 - SQUARES)
                update = mean / (squares.sqrt() + 1e-8)
            parameter.sub_(update, alpha=group["lr"])


def _orthogonalised(tall: Tensor) -> Tensor:
    """With all its singular values brought near one value, at which it is as large as one of Adam's steps."""
    matrix = (tall / (tall.norm() + 1e-12)).to(fastest_dtype(tall.device))
    for _ in range(5):
        gram = matrix.T @ matrix
        matrix = torch.addmm(matrix, matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), beta=3.4445)
    return 0.2 * len(tall) ** 0.5 * matrix.float()
