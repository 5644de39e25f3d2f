"""No GPU is needed: its errors are simulated, in PyTorch's words."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from ou3d.core import devices
from ou3d.core.errors import UserError
from ou3d.features.masks import pool_regions
from ou3d.settings import Planning
from ou3d.training import team
from ou3d.views.plan import WINDOW, plan_cameras
from ou3d.views.projection import Projector

FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
TOO_OLD = RuntimeError("CUDA error: no kernel image is available for execution on the device\nmore")
pick_device = devices.pick_device.__wrapped__


def raises(error):
    def work(*_):
        raise error

    return work


def test_a_gpu_that_cannot_be_used_leaves_the_work_to_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_try_gpu", lambda: None)
    assert (pick_device().type, pick_device("cpu").type) == ("cuda", "cpu")
    monkeypatch.setattr(devices, "_try_gpu", raises(TOO_OLD))
    assert pick_device().type == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(UserError, match="install a build of PyTorch that supports it, or use --device cpu"):
        pick_device("cuda")


def test_more_processes_than_gpus_are_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    with pytest.raises(UserError, match="--nproc-per-node 1"), team.joined("auto"):
        pass


def test_the_encoders_batch_is_halved_until_it_fits():
    random, tried = np.random.default_rng(0), []
    rgb = random.integers(0, 256, (2 * WINDOW, 5 * WINDOW, 3), np.uint8)
    region = random.integers(-1, 6, rgb.shape[:2])

    def features(room):
        def pool(windows, cover):
            tried.append(len(windows))
            if len(windows) > room:
                raise FULL
            return cover @ windows[:, :2, :2].reshape(-1, 3)

        return pool_regions(SimpleNamespace(grid=2, width=3, device=torch.device("cuda"), pool=pool), rgb, region)

    for cramped, roomy in zip(features(3), features(99), strict=True):
        np.testing.assert_allclose(cramped, roomy, rtol=1e-3)
    assert tried == [10, 5, 2, 2, 2, 2, 2, 10]
    with pytest.raises(UserError, match="GPU ran out of memory.*--device cpu"), devices.clear_about_memory():
        features(0)


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (raises(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")), UserError),
        (lambda: torch.empty(2**60, dtype=torch.uint8), MemoryError),
        (raises(TOO_OLD), RuntimeError),
    ],
)
def test_only_a_want_of_memory_is_reported_as_one(work, expected):
    with pytest.raises(expected), devices.clear_about_memory():
        work()


class RoundsLikeTf32(torch.utils._python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, operator, _, given=(), named=None):
        if operator.overloadpacket.__name__ in ("mm", "bmm", "addmm", "mv", "dot"):
            given = [each.half().float() for each in given]  # as many digits
        return operator(*given, **named or {})


def test_tf32_does_not_move_a_projection(scene):
    project, camera = Projector(scene, torch.device("cpu")), plan_cameras(scene, Planning("paper"))[0]
    with RoundsLikeTf32():
        assert (torch.ones(1, 1) @ torch.tensor([[1000.1]])).item() == 1000
        found = project(camera)
    assert len(found.pixel) and found.pixel.equal(project(camera).pixel) and found.depth.equal(project(camera).depth)


def test_a_settled_thread_keeps_its_number_while_others_share_theirs_out():
    def elsewhere(job):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(job).result()

    def own_number():
        devices.settle_threads()
        elsewhere(lambda: torch.set_num_threads(1))
        return torch.get_num_threads()

    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert elsewhere(own_number) == 3
    finally:
        torch.set_num_threads(before)
