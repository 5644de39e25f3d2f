"""Settings of scores, pictures, the viewer and exports."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ou3d.settings import setting

Protocol = Literal["name", "hungarian", "majority"]
Halves = Literal["sides", "chessboard"]


@dataclass(frozen=True)
class Framing:
    size: int = setting(900, "Pixels on the longer side of each panel.", min=64, max=8192)
    dip: float = setting(90.0, "Degrees below the horizon to look: 90 gives a map.", min=0, max=90)
    azimuth: float = setting(90.0, "Direction to look, in degrees anticlockwise from east.", min=-360, max=360)
    ceiling: float | None = setting(
        None, "Leave out what is more than this many metres above the lowest point, to see into a room.", min=0
    )


@dataclass(frozen=True)
class Showing:
    find: str | None = setting(None, "Draw a heat map of this: any phrase for features, a class for a labelled cloud.")
    classes: str | None = setting(None, "Label a features file with these phrases, separated by commas.")
    scheme: str | None = setting(
        None,
        "A TOML or built-in scheme: its colours; its classes for features; its codes for clouds (default asprs).",
    )
    truth: Path | None = setting(None, "The cloud with the true classes, or a folder of them: also draw the errors.")
    pairs: str | None = setting(None, 'With --truth: predicted=true classes, as in "lawn=ground".', flags=("--map",))


@dataclass(frozen=True)
class Serving:
    host: str = setting("127.0.0.1", "Address to listen on. Anyone who can reach it can see the cloud and save files.")
    port: int = setting(8080, "Port to listen on; 0 takes any free one.", min=0, max=65535)
    points: int = setting(1_000_000, "Most points to display. Saving labels all of them.", min=1000, max=50_000_000)


@dataclass(frozen=True)
class Exporting:
    only: str | None = setting(None, "Classes to export, separated by commas (by default, all).")
    min_score: float = setting(0.0, "Treat points that score lower as unlabelled.", min=0, max=1)
    cell: float | None = setting(
        None,
        "Metres on a side of a raster cell or an outline's step (by default, the point spacing).",
        min=0.01,
        max=50,
    )
    min_area: float | None = setting(
        None,
        "Leave out objects that cover fewer m² (default 1.5; 0 for a class of small things, such as poles).",
        min=0,
    )
    scene: Literal["auto", "aerial", "street", "indoor"] = setting(
        "auto", "The kind of scene, for finding the objects of a cloud that was labelled without --objects."
    )
    split: bool = setting(True, "Keep touching objects of one class apart, such as cars or crowns.")
    scheme: str | None = setting(
        None, "A TOML or built-in scheme: its colours, and its codes for --raster codes or a classified cloud."
    )
    raster: Literal["classes", "codes", "terrain", "surface", "canopy"] = setting(
        "classes", "What a .tif holds: classes, ASPRS codes, the ground, the highest points or the height of plants."
    )


@dataclass(frozen=True)
class Matching:
    match: Protocol | None = setting(
        None,
        "Pair classes by name, one-to-one for the most points right, or each with its commonest true class, which "
        'flatters (by default name, or hungarian for classes called like "cluster 7").',
    )
    pairs: str | None = setting(None, 'Predicted=true classes, as in "lawn=ground".', flags=("--map",))
    halves: Halves | None = setting(
        None,
        "Score each half of every cloud with a match fitted on the other halves: its two sides, or the two colours "
        "of an 8 by 8 board.",
    )
