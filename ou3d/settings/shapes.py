"""What each shape network tells apart, and where its weights are."""

from pathlib import Path

AERIAL = (
    "ground", "water", "vegetation", "building", "bridge", "vehicle", "fence", "pole", "pylon", "wire", "clutter",
    "low noise", "high noise",
)  # fmt: skip
STREET = (
    "ground", "road", "pavement", "vegetation", "trunk", "building", "bridge", "vehicle", "lorry", "bicycle", "person",
    "fence", "pole", "sign", "wire", "clutter", "low noise", "high noise",
)  # fmt: skip
INDOOR = (
    "floor", "ceiling", "wall", "column", "beam", "door", "window", "curtain", "picture", "cabinet", "shelves",
    "counter", "table", "chair", "sofa", "bed", "pillow", "screen", "lamp", "toilet", "sink", "bathtub", "appliance",
    "vegetation", "person", "clutter",
)  # fmt: skip

TERRAIN = ("ground", "road", "pavement", "water", "floor")
# What a network that lacks a shape takes it for, and how much of that it is unless other evidence tells.
COARSER = {
    "road": ("ground", 1), "pavement": ("ground", 1), "water": ("ground", 0.05), "trunk": ("vegetation", 0.05),
    "lorry": ("vehicle", 1), "sign": ("pole", 0.2), "pylon": ("pole", 0.2), "person": ("clutter", 0.5),
    "bicycle": ("clutter", 0.5),
}  # fmt: skip
# These end where their points do. The others come as things with a middle, which may touch.
SPRAWLING = (*TERRAIN, "building", "bridge", "fence", "wire", "ceiling", "wall", "beam", "counter", "curtain")
VOTE_STEPS = 6  # to one of a network's voxels, in a byte


def network_voxel(size: float) -> float:
    """Metres, for a scene's voxels of this size. Sparse clouds are cheap, so their network's hold fewer points."""
    return 0.62 * (size / 0.2) ** 0.7


def known_as(shape: str, shapes: tuple[str, ...]) -> tuple[str, float]:
    return next(each for each in ((shape, 1), COARSER.get(shape), ("clutter", 1)) if each and each[0] in shapes)


def shipped_weights(scene_kind: str) -> Path:
    return Path(__file__).parents[1] / "networks" / f"{scene_kind}.safetensors"
