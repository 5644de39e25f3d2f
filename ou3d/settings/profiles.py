"""All that depends on the kind of scene."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ou3d.settings import shapes


class Sheet(NamedTuple):
    """An orthographic look at the whole scene."""

    azimuth: float  # degrees
    dip: float  # degrees
    coarser: float  # than the finest resolution
    weight: float
    overview: bool = False  # such sheets are all that is drawn for classes that shape tells apart


@dataclass(frozen=True)
class Profile:
    voxel: float  # metres; finer detail helps no view
    follows_spacing: bool  # the voxel grows to the spacing of sparser points
    zoom: float  # it is measured as a town this many times its size would be
    outdoors: bool
    shapes: tuple[str, ...]  # what its shape network tells apart, the terrain first
    sheets: tuple[Sheet, ...]
    reach: float  # metres that views from where a person could stand are good for; 0 for no such views
    knowledge: str  # a file in ou3d/language
    templates: tuple[str, ...]  # a phrase's vector is the mean over these
    student_coarsening: float  # the student's voxel over the scene's
    student_crop: int  # points

    @property
    def terrain(self) -> int:
        """How many of the shapes make up the terrain."""
        return sum(name in shapes.TERRAIN for name in self.shapes)


AERIAL = Profile(
    voxel=0.2,
    follows_spacing=True,
    zoom=1.0,
    outdoors=True,
    shapes=shapes.AERIAL,
    sheets=(
        Sheet(90, 90, 1, 1.0),
        Sheet(90, 90, 2, 1.0, overview=True),
        Sheet(90, 90, 4, 1.0, overview=True),
        Sheet(45, 50, 2, 0.5),
        Sheet(225, 50, 2, 0.5),
    ),
    reach=0,
    knowledge="outdoors.toml",
    templates=("{}", "a photo of {}.", "an aerial view of {}."),
    student_coarsening=2.0,
    student_crop=8_000,
)
STREET = replace(
    AERIAL,
    voxel=0.1,
    zoom=2.0,
    shapes=shapes.STREET,
    follows_spacing=False,
    sheets=(Sheet(90, 90, 2, 1.0),),
    reach=24,
    templates=("{}", "a photo of {}.", "a photo of a {} in a street."),
    student_coarsening=1.5,
    student_crop=30_000,
)
INDOOR = replace(
    STREET,
    voxel=0.025,
    zoom=8.0,
    outdoors=False,
    shapes=shapes.INDOOR,
    sheets=(),
    reach=6,
    templates=("a photo of a {} in a room.",),
    knowledge="indoors.toml",
    student_coarsening=2.5,
)
PROFILES = {"aerial": AERIAL, "street": STREET, "indoor": INDOOR}
