"""The processes that torchrun starts. Run alone, a process is a team of one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from ou3d.core.devices import pick_device
from ou3d.core.errors import UserError

Result = TypeVar("Result")

PATIENCE = timedelta(days=1)  # the others wait while the first clusters a data set; torchrun notices one that dies


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if size() > 1 else 0


def size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def even_batch(least: int) -> int:
    """The smallest batch from `least` up that gives every process the same share."""
    return -(-least // size()) * size()


@contextmanager
def joined(device_name: str) -> Iterator[torch.device]:
    """Join the others, and yield this process's device."""
    if size() == 1:
        yield pick_device(device_name)
        return
    if device_name != "cpu" and torch.cuda.is_available():
        if (own := int(os.environ["LOCAL_RANK"])) >= (count := torch.cuda.device_count()):
            raise UserError(f"this node has more processes than GPUs; give torchrun --nproc-per-node {count}")
        torch.cuda.set_device(own)
        device_name = "cuda"  # one process alone on the CPU could not talk to the others
    device = pick_device(device_name)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def from_first[Result](work: Callable[[], Result]) -> Result:
    """The first process does the work, and all get its result, or its refusal."""
    if size() == 1:
        return work()
    outcome: list[Any] = [None]
    if rank() == 0:
        try:
            outcome = [work()]
        except UserError as error:
            outcome = [error]
    distributed.broadcast_object_list(outcome, src=0)
    if isinstance(outcome[0], UserError):
        raise outcome[0]
    return outcome[0]


def average(tensors: Sequence[Tensor]) -> None:
    """Replace each float tensor by its mean over the team, in one exchange."""
    if size() > 1:
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(total.view_as(tensor) / size())
