"""Which photographs become views, and how large."""

from dataclasses import dataclass

from ou3d.settings import setting


@dataclass(frozen=True)
class Picking:
    every: int = setting(1, "Take one photo in this many; 20 suits a video.", min=1)
    longest_side: int = setting(672, "Shrink larger photos to this many pixels.", min=32, max=8192)
    depth_images: bool = setting(True, "Test what is hidden against depth images, where there are any.")
    with_renders: bool = setting(False, "Also render the cloud, for what no photo sees.")
