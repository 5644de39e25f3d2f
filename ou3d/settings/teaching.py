"""Options for teaching by example."""

from dataclasses import dataclass
from pathlib import Path

from ou3d.settings import setting


@dataclass(frozen=True)
class Teaching:
    examples: Path | None = setting(
        None,
        "Places with their class: a CSV of x,y,z,class in the cloud's coordinates (z optional), "
        "a layer of points or polygons, or a saved lesson.",
    )
    examples_class: str | None = setting(None, "The class of all the examples, for a layer such as footprints.")
    save_lesson: Path | None = setting(None, "Also write what the examples taught (.h5), for --examples elsewhere.")
