"""Pictures of points: their colours, their classes, a heat map, and errors against the truth."""

from pathlib import Path

import numpy as np
from PIL import Image

from ou3d.core.errors import UserError
from ou3d.evaluation.pairs import pair_with_truth
from ou3d.evaluation.scoring import score as score_pairs
from ou3d.files.clouds import read_classification
from ou3d.language.scheme import plain_name, read_scheme, typed_scheme
from ou3d.pictures import palette
from ou3d.pictures.canvas import Canvas
from ou3d.pictures.sample import Sample
from ou3d.pictures.sheet import Key, Panel, class_keys, sheet
from ou3d.settings import Reading
from ou3d.settings.delivery import Framing, Matching, Showing

UNSCORED, RIGHT, WRONG = np.array([(150, 160, 178), (228, 228, 222), (215, 25, 95)], np.uint8)
PHOTO_RELIEF = 0.35  # real colours bring their own shadows


def backdrop(canvas: Canvas, rgb: np.ndarray, coloured: bool, title: str) -> Panel:
    """The points as they came."""
    return Panel(title, canvas.paint(rgb, PHOTO_RELIEF if coloured else 1), canvas.pixel)


def draw_points(sample: Sample, title: str, framing: Framing, showing: Showing) -> Image.Image:
    canvas, labels = Canvas(sample.xyz, framing), sample.labels
    plain = backdrop(canvas, sample.rgb, sample.coloured, title)
    if not labels.names:
        return sheet([plain], note=f"{sample.counts.sum():,} points")
    if showing.find is None and len(labels.names) > 1:
        colours = palette.class_colours(labels.names, read_scheme(showing.scheme) if showing.scheme else None)
        classes = Panel("Classes", canvas.paint(colours[labels.label]))
        return sheet([plain, classes], class_keys(labels.names, colours, sample.counts))
    wanted = labels_named(showing.find, labels.names) if showing.find else [1]
    # A score is that of the likeliest class, so it says nothing about the others.
    score = labels.score if len(wanted) == len(labels.names) else labels.score * np.isin(labels.label, wanted)
    found = Panel(", ".join(labels.names[i - 1] for i in wanted), canvas.paint(palette.heat(sample.rgb, score), 0.5))
    scale = palette.heat(np.full((64, 3), 128), np.linspace(0, 1, 64))
    return sheet([plain, found], [Key(scale, "score, 0 to 1", f"({sample.counts[wanted].sum():,} points marked)")])


def labels_named(text: str, names: tuple[str, ...]) -> list[int]:
    """The labels of the classes in a typed list."""
    known = {plain_name(name): label for label, name in enumerate(names, 1)}
    wanted = [text] if plain_name(text) in known else typed_scheme(text).names
    if missing := [name for name in wanted if plain_name(name) not in known]:
        raise UserError(f"there is no class {missing[0]!r} in the file; choose among {', '.join(names)[:300]}")
    return [known[plain_name(name)] for name in wanted]


def draw_errors(sample: Sample, path: Path, framing: Framing, showing: Showing, reading: Reading) -> Image.Image:
    """Classes are matched, and points scored, exactly as `ou3d eval` does it."""
    assert showing.truth
    scheme = read_scheme(showing.scheme or "asprs")
    (pair,) = pair_with_truth([path], showing.truth)
    report, truth = score_pairs([pair], scheme, Matching(pairs=showing.pairs), reading), pair.truth
    match = {name: scheme.names.index(true) + 1 for name, true in report["matches"][0].items()}
    codes, true = read_classification(truth, reading)[sample.row], np.zeros(len(sample.row), int)
    for label, each in reversed(list(enumerate(scheme.classes, 1))):
        true[np.isin(codes, each.codes)] = label
    predicted = np.array([0, *(match.get(name, 0) for name in sample.labels.names)])[sample.labels.label]
    verdict = np.stack([UNSCORED, RIGHT, WRONG])[np.where(true == 0, 0, 1 + (predicted != true))]
    canvas, colours = Canvas(sample.xyz, framing), palette.class_colours(scheme.names, scheme)
    panels = [
        Panel(path.name, canvas.paint(colours[predicted]), canvas.pixel),
        Panel(f"Truth: {truth.name}", canvas.paint(colours[true])),
        Panel("Errors: mIoU {miou:.1f}, OA {oa:.1f}".format(**report), canvas.paint(verdict, 0.6)),
    ]
    keys = [
        Key(colours[label], name, f"IoU {report['classes'][name]['iou']:.1f}" if name in report["classes"] else "")
        for label, name in enumerate(scheme.names, 1)
        if name in report["classes"] or (predicted == label).any()
    ]
    note = "" if report["protocol"] == "name" else f"Classes matched by {report['protocol']} on these same points"
    return sheet(
        panels, [*keys, Key(colours[0], "no class"), Key(WRONG, "wrong"), Key(UNSCORED, "not scored")], note=note
    )
