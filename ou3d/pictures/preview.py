"""A picture of any file that ou3d reads or writes."""

from contextlib import suppress
from pathlib import Path

from PIL import Image, PngImagePlugin, UnidentifiedImageError

from ou3d.core.errors import UserError
from ou3d.files.atomic import atomic, check_target
from ou3d.files.stage import Stage, is_stage
from ou3d.language.scheme import read_scheme
from ou3d.pictures.clouds import draw_errors, draw_points, labels_named
from ou3d.pictures.sample import classes_of, sample_cloud
from ou3d.settings import Reading, Wording
from ou3d.settings.delivery import Framing, Showing

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
POINTS_PER_PIXEL = 4  # more would not change the picture
RECIPE = "comment"  # Pillow reads both formats' text under this name


def preview(
    path: Path,
    target: Path,
    framing: Framing = Framing(),
    showing: Showing = Showing(),
    reading: Reading = Reading(),
    recipe: str = "",
) -> None:
    check_picture(target)
    picture, text = draw(path, framing, showing, reading), PngImagePlugin.PngInfo()
    text.add_text(RECIPE, recipe)
    with atomic(target) as partial:
        picture.save(partial, pnginfo=text, comment=recipe, quality=90)


def check_picture(target: Path) -> None:
    """Refuse before the slow work a picture that could not be written."""
    if target.suffix.lower() not in PICTURE_SUFFIXES:
        raise UserError(f"a picture cannot be written as {target.name}; end the name in .png or .jpg")
    check_target(target)


def has_recipe(target: Path, recipe: str) -> bool:
    with suppress(UnidentifiedImageError), Image.open(target) as picture:
        picture.load()  # which fails if it is cut short
        return picture.info.get(RECIPE) in (recipe, recipe.encode())
    return False


def draw(
    path: Path, framing: Framing = Framing(), showing: Showing = Showing(), reading: Reading = Reading()
) -> Image.Image:
    if showing.scheme:
        read_scheme(showing.scheme)
    if showing.pairs and not showing.truth:
        raise UserError("--map only pairs classes with those of --truth; give both, or neither")
    if is_stage(path):
        return _draw_stage(path, framing, showing)
    classes = classes_of(path, reading, showing.scheme)
    if showing.classes is not None or (showing.find and not classes.names) or (showing.truth and classes.foreign):
        raise UserError(f"{path} would have to be labelled first; run `ou3d segment`, or give a features file")
    if showing.find:
        labels_named(showing.find, classes.names)
    sample = sample_cloud(path, reading, POINTS_PER_PIXEL * framing.size**2, classes=classes)
    if showing.truth:
        return draw_errors(sample, path, framing, showing, reading)
    return draw_points(sample, path.name, framing, showing)


def _draw_stage(path: Path, framing: Framing, showing: Showing) -> Image.Image:
    from ou3d.pictures.stages import DRAWERS, label_features

    if showing.truth:
        raise UserError(f"--truth needs a labelled cloud, not {path}; make one with `ou3d query`")
    if showing != Showing():
        typed = showing.classes is not None or showing.find is not None
        wording = Wording(showing.classes, None if typed else showing.scheme, showing.find)
        return draw_points(label_features(Stage(path, "features"), wording), path.name, framing, showing)
    stage = Stage(path)
    if stage.recipe.kind not in DRAWERS:
        raise UserError(f"a {stage.recipe.kind} file has nothing to draw; `ou3d info {path}` describes it")
    return DRAWERS[stage.recipe.kind](stage, framing)
