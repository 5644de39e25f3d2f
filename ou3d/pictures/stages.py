"""A picture for each kind of stage file."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageDraw

from ou3d.files.clouds import Labels
from ou3d.files.layouts import Camera, Features, Hits, Masks, Scene, View
from ou3d.files.layouts.langtail import Bank, Prototypes
from ou3d.files.layouts.tiles import Tile
from ou3d.files.stage import Stage
from ou3d.openurban3d.labeller import Labeller
from ou3d.openurban3d.query import similarities
from ou3d.pictures import palette
from ou3d.pictures.canvas import PAPER, Canvas
from ou3d.pictures.clouds import backdrop
from ou3d.pictures.palette import class_colours
from ou3d.pictures.sample import Sample
from ou3d.pictures.sheet import FAINT, INK, Key, Panel, fitted, font_of, sheet
from ou3d.settings import Wording
from ou3d.settings.delivery import Framing

MOST_VIEWS, COLUMNS = 24, 4
DOWNWARD, SLANTING = np.array([(0, 140, 255), (255, 110, 0)], np.uint8)
MOST_BARS = 40


def draw_scene(stage: Stage, framing: Framing) -> Image.Image:
    scene, canvas, plain = _open_scene(stage, framing)
    grain, part, _ = scene.superpoints
    height = scene.trait("height").clip(0)
    top = max(np.ceil(np.percentile(height[grain], 99)), 1)
    heights = Panel("Height above ground", canvas.paint(palette.ramp(height / top, palette.TERRAIN)[grain]))
    colours = np.random.default_rng(0).integers(60, 240, (part.max() + 1, 3), np.uint8)
    parts = Panel(f"{len(colours):,} superpoints", canvas.paint(colours[part], 0.5))
    return sheet([plain, heights, parts], [Key(palette.ramp(np.linspace(0, 1, 64), palette.TERRAIN), f"0-{top:g} m")])


def draw_tile(stage: Stage, framing: Framing) -> Image.Image:
    tile = stage.read("tile", Tile)
    xyz, own = tile.millimetres / 1000, tile.origins.index >= 0
    rgb = palette.height_colours(xyz[:, 2]) if tile.rgb is None else tile.rgb
    rgb = np.where(own[:, None], rgb, palette.dimmed(rgb))
    panel = backdrop(Canvas(xyz, framing), rgb, tile.rgb is not None, stage.path.name)
    return sheet([panel], note=f"{own.sum():,} points; the margin is grey")


def draw_poses(stage: Stage, framing: Framing) -> Image.Image:
    scene, cameras = stage.read("scene", Scene), list(stage.each("cameras", Camera))
    centre, reach = np.median(scene.xyz, axis=0), 0.05 * np.ptp(np.percentile(scene.xyz, [1, 99], axis=0), axis=0).max()
    frames = [_frame(camera, centre[2], reach) for camera in cameras]
    canvas = Canvas(scene.xyz, framing, np.vstack(frames))
    panel = backdrop(canvas, scene.rgb, not scene.painted, stage.path.name)
    draw, downward = ImageDraw.Draw(panel.image), [camera.rotation[2, 2] < -0.99 for camera in cameras]
    for frame, down in zip(frames, downward, strict=True):
        *corners, apex = map(tuple, canvas.project(frame).tolist())
        colour = tuple((DOWNWARD if down else SLANTING).tolist())
        for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
            draw.line([start, end], colour, 2)
            draw.line([start, apex] if apex not in corners else [], colour)
    count = sum(downward)
    return sheet(
        [panel], [Key(DOWNWARD, "straight down", f"{count}"), Key(SLANTING, "oblique", f"{len(frames) - count}")]
    )


def _frame(camera: Camera, level: float, reach: float) -> np.ndarray:
    """[5, 3]: the corners of a pinhole's little pyramid and its apex, or of an orthographic camera's footprint."""
    right, down, forward = camera.rotation
    offsets = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (camera.width, camera.height) / (2 * camera.focal)
    offsets = offsets @ np.stack([right, down])
    if not camera.orthographic:
        return camera.position + np.vstack([reach * (offsets + forward), np.zeros(3)])
    corners = camera.position + offsets[[0, 1, 2, 3, 0]]
    return corners + np.outer((level - corners[:, 2]) / forward[2], forward) if forward[2] < -0.3 else corners


def draw_views(stage: Stage, framing: Framing) -> Image.Image:
    return _contact_sheet(stage, framing, lambda _, view: Image.fromarray(view.rgb))


def draw_masks(stage: Stage, framing: Framing) -> Image.Image:
    def tinted(number: int, view: View) -> Image.Image:
        region = stage.read(f"masks/{number}", Masks).region
        tint = np.random.default_rng(number).integers(0, 256, (region.max() + 2, 3))[region]
        return Image.fromarray(np.where(region[..., None] >= 0, 0.55 * view.rgb + 0.45 * tint, view.rgb).astype("u1"))

    return _contact_sheet(stage, framing, tinted)


def _contact_sheet(stage: Stage, framing: Framing, picture: Callable[[int, View], Image.Image]) -> Image.Image:
    count, panels = stage.count("views"), []
    for number in np.linspace(0, count - 1, min(count, MOST_VIEWS)).round().astype(int).tolist():
        view = stage.read(f"views/{number}", View)
        image = picture(number, view)
        zoom = framing.size / 2 / max(image.size)
        image = image.resize((max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)))
        panels.append(Panel(f"{number}: {view.camera.resolution:.2g} m per pixel", image))
    panels = panels or [Panel("No views", Image.new("RGB", (framing.size, 1), PAPER))]
    return sheet(panels, columns=COLUMNS, note=f"{stage.path.name}: {min(count, MOST_VIEWS)} of {count} views")


def draw_hits(stage: Stage, framing: Framing) -> Image.Image:
    scene, canvas, plain = _open_scene(stage, framing)
    views = np.zeros(len(scene.xyz), np.int32)
    for hits in stage.each("hits", Hits):
        views[hits.voxel] += 1
    most = max(int(np.percentile(views, 99)), 2)
    colours = np.where(views[:, None] > 0, palette.ramp((views - 1) / (most - 1), palette.HEAT), DOWNWARD)
    keys = [
        Key(palette.ramp(np.linspace(0, 1, 64), palette.HEAT), f"1-{most} views"),
        Key(DOWNWARD, "unseen", f"{100 * (views == 0).mean():.1f} %"),
    ]
    return sheet([plain, Panel("Views that see each place", canvas.paint(colours, 0.5))], keys)


def draw_features(stage: Stage, framing: Framing) -> Image.Image:
    _, canvas, plain = _open_scene(stage, framing)
    features = stage.read("features", Features)
    colours = principal_colours(features)
    return sheet([plain, Panel("Features: three principal components", canvas.paint(colours, 0.5))])


def principal_colours(features: Features) -> np.ndarray:
    """uint8 [voxels, 3] from the directions in which features vary most: alike in colour is alike in meaning."""
    units = np.random.default_rng(0).choice(features.unit_of_voxel, 4000)
    some = features.vectors(units)
    axes = np.linalg.eigh(np.cov(some.T))[1][:, :-4:-1].T.astype(np.float32)
    along = similarities(features, axes)
    low, high = np.percentile(along[units], [2, 98], axis=0)
    return (255 * np.clip((along - low) / np.maximum(high - low, 1e-9), 0, 1)).astype(np.uint8)[features.unit_of_voxel]


def label_features(stage: Stage, wording: Wording) -> Sample:
    labeller, scene = Labeller(wording), stage.read("scene", Scene)
    points, names = labeller.label(scene, stage.read("features", Features)), labeller.scheme.names
    row = np.zeros(len(scene.xyz), np.int64)
    usable = np.flatnonzero(scene.voxel_of_point >= 0)
    row[scene.voxel_of_point[usable]] = usable
    labels = Labels(points.label[row], points.score[row], names)
    counts = np.bincount(points.label, None, len(names) + 1)
    return Sample(scene.xyz, scene.rgb, not scene.painted, labels, counts, row)


def _open_scene(stage: Stage, framing: Framing) -> tuple[Scene, Canvas, Panel]:
    scene = stage.read("scene", Scene)
    canvas = Canvas(scene.xyz, framing)
    return scene, canvas, backdrop(canvas, scene.rgb, not scene.painted, stage.path.name)


def draw_bank(stage: Stage, framing: Framing) -> Image.Image:
    bank = stage.read("bank", Bank)
    return bar_chart(f"{stage.path.name}: points of each entity", bank.phrases, bank.points, framing.size)


def draw_prototypes(stage: Stage, framing: Framing) -> Image.Image:
    """The first branch's coarsest level: a partition of everything that was clustered."""
    from ou3d.langtail.predict import class_names

    prototypes = stage.read("prototypes", Prototypes)
    names = class_names(prototypes, np.arange(len(prototypes.head)))
    chosen = np.flatnonzero(prototypes.head == np.bincount(prototypes.head).argmin())
    title = f"{stage.path.name}: superpoints of each coarsest cluster"
    return bar_chart(title, [names[i] for i in chosen], prototypes.superpoints[chosen], framing.size)


def bar_chart(title: str, names: Sequence[str], sizes: np.ndarray, width: int) -> Image.Image:
    largest = np.argsort(-sizes, kind="stable")[:MOST_BARS]
    em, colours = max(width // 50, 6), class_colours([names[i] for i in largest])[1:]
    image, font = Image.new("RGB", (width, max(round(1.5 * em * len(largest)), 1)), PAPER), font_of(em)
    draw, start = ImageDraw.Draw(image), 0.35 * width
    for row, (i, colour) in enumerate(zip(largest, colours.tolist(), strict=True)):
        y, end = 1.5 * em * (row + 0.5), start + 0.5 * width * sizes[i] / max(sizes.max(), 1)
        draw.text((start - em / 2, y), fitted(names[i], font, start - em), INK, font, "rm")
        draw.rectangle((start, y - em / 2, end, y + em / 2), tuple(colour))
        draw.text((end + em / 2, y), f"{sizes[i]:,}", FAINT, font, "lm")
    return sheet([Panel(title, image)], note=f"The largest {MOST_BARS} of {len(sizes)}" * (len(sizes) > MOST_BARS))


DRAWERS = {
    "scene": draw_scene,
    "poses": draw_poses,
    "views": draw_views,
    "masks": draw_masks,
    "hits": draw_hits,
    "features": draw_features,
    "tile": draw_tile,
    "bank": draw_bank,
    "prototypes": draw_prototypes,
}
