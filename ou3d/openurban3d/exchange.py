"""Views out to a model that runs elsewhere, such as ODISE, and its masks and features back in.

Each view is a PNG, and its answer an .npz file of the same name. docs/models.md gives the arrays.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ou3d.core.errors import UserError, first_line
from ou3d.core.fingerprint import fingerprint
from ou3d.core.hub import Space
from ou3d.core.progress import track
from ou3d.core.vectors import normalised
from ou3d.features.regions import region_weights, renumber, smallest_on_top
from ou3d.files.atomic import atomic
from ou3d.files.layouts import Masks, View
from ou3d.files.provenance import digest
from ou3d.files.stage import Stage
from ou3d.settings import DEFAULT_MODEL, Masking
from ou3d.views.plan import WINDOW

if TYPE_CHECKING:
    from ou3d.features.masks import Masker

MODEL_NOTE = "model.txt"


def image_names(stage: Stage) -> list[str]:
    """They carry the views' fingerprint, so that an answer to other views is never taken for one to these."""
    return [f"{stage.link.fingerprint[:12]}-{number:05}.png" for number in range(stage.count("views"))]


def export_views(stage: Stage, listing: Path) -> None:
    """Write the images beside `listing`, and then their names into it."""
    names = image_names(stage)
    for name, view in track(zip(names, stage.each("views", View), strict=True), "views", len(names)):
        with atomic(listing.with_name(name)) as partial:
            Image.fromarray(view.rgb).save(partial, compress_level=1)
    with atomic(listing) as partial:
        partial.write_text("".join(f"{name}\n" for name in names))


def is_exported(stage: Stage, listing: Path) -> bool:
    names = image_names(stage)
    return listing.read_text(errors="replace").split() == names and all(listing.with_name(n).exists() for n in names)


def imported_masking(folder: Path, masking: Masking) -> Masking:
    """With the encoder that the outside model says its features belong to, if it names one."""
    if masking.regions != Masking().regions:
        raise UserError("--import brings its own regions; leave out --regions")
    if not (note := folder / MODEL_NOTE).is_file():
        return masking
    if not (model := note.read_text("utf-8-sig", "replace").strip()):
        raise UserError(f"{note} is empty; write in it the name of the encoder that the features belong to")
    if masking.model != DEFAULT_MODEL:
        Space.of(model).require(Space.of(masking.model))
    return replace(masking, model=model)


class Answers:
    """What an outside model made of the exported views of one stage file."""

    def __init__(self, folder: Path, stage: Stage) -> None:
        self.stage, self.names_model = stage, (folder / MODEL_NOTE).is_file()
        self.paths = [(folder / name).with_suffix(".npz") for name in image_names(stage)]
        if missing := [path for path in self.paths if not path.is_file()]:
            cause = (
                f"{len(missing)} of the {len(self.paths)} views of {stage.path} have no answer, such as {missing[0]}"
            )
            raise UserError(f"{cause}; --export these views, and save an .npz file beside each image")
        self.fingerprint = digest(*map(fingerprint, self.paths))

    def masks(self, masker: Masker) -> Iterator[Masks]:
        for path, view in zip(self.paths, self.stage.each("views", View), strict=True):
            arrays = _read_arrays(path)
            labels = np.where(view.index >= 0, _labels(path, arrays, view.index.shape), -1)
            if "features" not in arrays:
                yield masker.describe(view, labels)
            elif not self.names_model:
                raise UserError(f"{path} has features of no known encoder; name it in {path.with_name(MODEL_NOTE)}")
            else:
                yield _with_features(path, view, labels, arrays, masker)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path) as file:
            return dict(file)
    except Exception as error:  # zip, zlib and numpy each have their own kinds
        raise UserError(f"{path} is not an .npz file of numbers ({first_line(error)}); save it again") from error


def _labels(path: Path, arrays: dict[str, np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    masks, region = arrays.get("masks"), arrays.get("region")
    if region is None and masks is not None and masks.shape[1:] == shape and masks.dtype.kind in "biu":
        return smallest_on_top(masks != 0)
    if masks is None and region is not None and region.shape == shape and region.dtype.kind in "iu":
        if not -1 <= region.min() <= region.max() < region.size:
            raise UserError(f"{path} numbers its regions {region.min()} to {region.max()}; count from 0, -1 for none")
        return region.astype(np.int32)
    size = ", ".join(map(str, shape))
    raise UserError(f"{path} does not fit its image; give either bool masks [M, {size}] or an integer region [{size}]")


def _with_features(path: Path, view: View, labels: np.ndarray, arrays: dict, masker: Masker) -> Masks:
    (region, kept), features, encoder = renumber(labels), arrays["features"], masker.encoder
    count = len(arrays["masks"]) if "masks" in arrays else max(labels.max() + 1, *features.shape[:1], 0)
    if features.shape != (count, encoder.width):
        wanted = f"[{count}, {encoder.width}], a row for each mask at the width of {encoder.space.model}"
        raise UserError(f"{path} has features of shape {list(features.shape)}; give {wanted}")
    if features.dtype.kind != "f" or not np.isfinite(features).all():
        raise UserError(f"{path} has features that are not finite floating-point numbers; make them again")
    patches = np.bincount(region.ravel() + 1)[1:] * (encoder.grid / WINDOW) ** 2
    features = normalised(features[kept].astype(np.float32)).astype(np.float16)
    return Masks(region, features, region_weights(view, patches) * features.any(axis=1), None, None)
