"""What each shape network tells apart."""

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
# What a network that lacks a shape takes it for.
COARSER = {
    "road": "ground", "pavement": "ground", "water": "ground", "trunk": "vegetation", "lorry": "vehicle",
    "sign": "pole", "pylon": "pole",
}  # fmt: skip


def known_as(shape: str, shapes: tuple[str, ...]) -> str:
    return next(name for name in (shape, COARSER.get(shape), "clutter") if name in shapes)
