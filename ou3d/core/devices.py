"""Where the work runs, at what precision, and what to do when it does not fit."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from ou3d.core.errors import UserError, first_line
from ou3d.core.threads import thread_count, together

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

GPU_FULL = re.compile(r"CUDA (error: )?out of memory|CU(BLAS|DNN)_STATUS_ALLOC_FAILED")
WITHOUT_BF16 = re.compile(r"SSE41|AVX|AVX2\w*|AVX512_CORE(_VNNI)?", re.IGNORECASE)  # oneDNN's instruction sets


@cache
def pick_device(name: str = "auto") -> torch.device:
    import torch

    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise UserError("--device cuda was asked for, but PyTorch sees no GPU: use --device cpu or auto")
    try:
        _try_gpu()
    except RuntimeError as error:
        cause = f"PyTorch cannot use this GPU ({first_line(error)})"
        remedy = "free its memory" if is_out_of_memory(error) else "install a build of PyTorch that supports it"
        if name == "cuda":
            raise UserError(f"{cause}; {remedy}, or use --device cpu") from error
        log.warning(f"{cause}, so the CPU does the work; to use the GPU, {remedy}")
        return torch.device("cpu")
    return torch.device("cuda")


def _try_gpu() -> None:
    """A card that the wheel has no kernels for counts as available, and fails only when it is used."""
    import torch

    with warnings.catch_warnings(action="ignore"):
        one = torch.ones(1, 1, device="cuda")
        (one @ one + one).item()


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware multiplies it natively; emulated, it is several times slower than fp32."""
    import torch

    native = False
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif not WITHOUT_BF16.fullmatch(os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")):
        with suppress(AttributeError):  # it is private
            native = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def settle_threads() -> None:
    """On first use of torch a thread takes whatever number any thread set last. This is that first use."""
    import torch

    torch.get_num_threads()


def side_by_side(jobs: Sequence[Callable[[], None]]) -> None:
    """Inference on the CPU, with the cores shared out among the jobs: torch divides small operations poorly."""
    import torch

    def with_its_share(job: Callable[[], None]) -> None:
        settle_threads()
        torch.set_num_threads(min(threads, thread_count()))
        with torch.no_grad():
            job()

    threads = torch.get_num_threads()
    try:
        together(*(partial(with_its_share, job) for job in jobs))
    finally:
        torch.set_num_threads(threads)


def is_out_of_memory(error: BaseException) -> bool:
    """On the CPU and in CUDA's libraries, torch raises a plain RuntimeError."""
    said = str(error) if isinstance(error, RuntimeError) else ""
    return isinstance(error, MemoryError) or _is_gpu_full(error) or "DefaultCPUAllocator" in said


def _is_gpu_full(error: BaseException) -> bool:
    if isinstance(error, getattr(sys.modules.get("torch"), "OutOfMemoryError", ())):
        return True
    return isinstance(error, RuntimeError) and bool(GPU_FULL.search(str(error)))


@contextmanager
def clear_about_memory() -> Iterator[None]:
    """A full GPU becomes a UserError, and torch's want of main memory a MemoryError, as numpy's is."""
    try:
        yield
    except RuntimeError as error:
        if _is_gpu_full(error):
            remedy = "stop what else is using it, cut the cloud up with `ou3d tile`, or use --device cpu"
            raise UserError(f"the GPU ran out of memory; {remedy}") from error
        if is_out_of_memory(error):
            raise MemoryError from error
        raise


def in_batches[Result](work: Callable[[slice], Result], count: int, size: int) -> Iterator[Result]:
    """`work` on each stretch of `count` items. Their `size` is halved whenever the GPU runs out of memory."""
    start = 0
    while start < count:
        size = min(size, count - start)
        try:
            result = work(slice(start, start + size))
        except RuntimeError as error:
            if size == 1 or not _is_gpu_full(error):
                raise
            size //= 2
        else:
            start += size
            yield result
