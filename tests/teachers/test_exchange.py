import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.features.backproject import backproject
from ou3d.features.masks import Masker
from ou3d.files.layouts import Masks, Scene, View
from ou3d.files.stage import Stage
from ou3d.openurban3d.exchange import Answers, imported_masking
from ou3d.settings import DEFAULT_MODEL, Masking
from ou3d.views.projection import Projector

DINO, CPU = "facebook/dinov2-small", torch.device("cpu")


@pytest.fixture(scope="module")
def views(chain):
    return Stage(chain / "town.views.h5")


@pytest.fixture(scope="module")
def originals(chain):
    return list(Stage(chain / "town.masks.h5").each("masks", Masks))


@pytest.fixture(scope="module")
def answered(ou3d, views, originals, tmp_path_factory):
    """The exported views, answered as an outside model might: with ou3d's own regions, in both forms."""
    folder = tmp_path_factory.mktemp("exchange") / "made.here"
    assert ou3d("masks", views.path, "--export", folder).strip() == str(folder / "town.views.txt")
    for number, (image, masks) in enumerate(zip(sorted(folder.glob("*.png")), originals, strict=True)):
        stack = masks.region == np.arange(len(masks.features))[:, None, None]
        regions = {"masks": stack} if number == 0 else {"region": masks.region}
        np.savez(image.with_suffix(".npz"), features=3 * masks.features.astype(np.float32), **regions)
    (folder / "model.txt").write_text(f"{DEFAULT_MODEL}\n")
    return folder


@pytest.fixture
def folder(answered, tmp_path):
    return shutil.copytree(answered, tmp_path / "copy")


@pytest.fixture(scope="module")
def dino():
    return Masker(Masking(DINO), CPU)


def test_round_trip(ou3d, answered, views, originals, tmp_path):
    for name, view in zip((answered / "town.views.txt").read_text().split(), views.each("views", View), strict=True):
        np.testing.assert_array_equal(Image.open(answered / name), view.rgb)
    ou3d("masks", views.path, "--import", answered, "-o", tmp_path / "masks.h5")
    imported, scene = Stage(tmp_path / "masks.h5"), views.read("scene", Scene)
    assert imported.read("space", Space) == Space.of(DEFAULT_MODEL)
    for masks, original, view in zip(imported.each("masks", Masks), originals, views.each("views", View), strict=True):
        trusted = original.weight > 0
        assert masks.level is None and masks.superpoint is None
        np.testing.assert_array_equal(masks.region, original.region)
        np.testing.assert_allclose(masks.features, original.features, atol=1e-3)
        np.testing.assert_allclose(masks.weight[trusted], original.weight[trusted], atol=0.05)
        assert len(backproject(scene, Projector(scene, CPU), view, masks).voxel)


def test_masks_alone_get_features_from_the_encoder(folder, views, originals, dino):
    (folder / "model.txt").unlink()
    with pytest.raises(UserError, match="model.txt"):
        next(Answers(folder, views).masks(dino))
    np.savez(min(folder.glob("*.npz")), region=originals[0].region)
    own = dino(views.read("scene", Scene), next(views.each("views", View)))
    assert own.features.shape == (len(originals[0].features), 384)
    np.testing.assert_array_equal(next(Answers(folder, views).masks(dino)).features, own.features)


def test_a_view_may_have_no_masks(folder, views, originals, dino):
    nothing = np.zeros((0, *originals[0].region.shape), bool)
    for features in ({}, {"features": np.zeros((0, 384))}):
        np.savez(min(folder.glob("*.npz")), masks=nothing, **features)
        masks = next(Answers(folder, views).masks(dino))
        assert masks.features.shape == (0, 384) and (masks.region == -1).all()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (lambda zeros: {"region": zeros[1:]}, "does not fit"),
        (lambda zeros: {"masks": zeros[None] + 0.5}, "does not fit"),
        (lambda zeros: {"region": zeros - 2}, "count from 0"),
        (lambda zeros: {"region": zeros, "features": np.ones((1, 256))}, r"give \[1, 384\]"),
        (lambda zeros: {"region": zeros + 3, "features": np.ones((2, 384))}, r"give \[4, 384\]"),
        (lambda zeros: {"region": zeros, "features": np.full((1, 384), np.nan)}, "not finite"),
        (lambda zeros: {"region": np.array([None])}, "not an .npz"),
    ],
)
def test_a_bad_answer_is_refused(folder, views, originals, dino, arrays, message):
    np.savez(min(folder.glob("*.npz")), **arrays(np.zeros_like(originals[0].region)))
    with pytest.raises(UserError, match=message):
        next(Answers(folder, views).masks(dino))


def test_changed_or_missing_answers_are_noticed(folder, views):
    before = Answers(folder, views).fingerprint
    np.savez(max(folder.glob("*.npz")), region=np.zeros(1))
    assert Answers(folder, views).fingerprint != before
    max(folder.glob("*.npz")).unlink()
    with pytest.raises(UserError, match="have no answer"):
        Answers(folder, views)


def test_features_are_not_passed_off_as_another_encoders(answered):
    with pytest.raises(UserError, match="cannot be mixed"):
        imported_masking(answered, Masking(DINO))
