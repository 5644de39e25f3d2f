"""What a file's colour values mean. Formats seldom say, and writers put anything from 8 to 16 bits in 16-bit fields."""

import numpy as np

SAMPLE = 100_000  # points that colour is judged from
STRAYS = 0.02  # the share of points that may be brighter than white
BLANK = 0.999  # the share of points with one value that makes it a filler


def sampled(values: np.ndarray, start: int, count: int) -> np.ndarray:
    """A chunk's part in an even sample of `count` points, which is the same however they are cut into chunks."""
    step = -(-count // SAMPLE)
    return values[-start % step :: step].copy()


def is_blank(colour: np.ndarray) -> bool:
    colour = np.nan_to_num(colour)
    return bool((colour == np.median(colour, axis=0)).all(axis=1).mean() >= BLANK)


def white_of(colour: np.ndarray) -> int:
    """The value of full brightness in colour [N, 3]: 1, or the highest of 8, 10-14 or 16 bits."""
    if colour.dtype == np.uint8:
        return 255
    values = np.nan_to_num(colour.astype(float), posinf=0, neginf=0)
    peaks = values.max(axis=1)
    telling = (peaks > 0) & (values.min(axis=1) != 65535)  # black and white also stand for "no colour here"
    if not telling.any():
        return 65535 if peaks.any() else 255
    values, peaks = values[telling], np.sort(peaks[telling])
    bright = peaks[-1 - max(int(STRAYS * len(peaks)), len(peaks) >= 10)]
    if bright < 2 and colour.dtype.kind != "u":
        return 1
    if bright < 256:
        return 255
    if ((values % 256 == 0) | (values % 257 == 0)).all(axis=1).mean() >= 1 - STRAYS:
        return 65535  # 8 bits widened to 16, however dark
    bits = max(int(bright).bit_length(), 10)
    if bits % 2 and ((peaks >= 2**bits) & (peaks < 2 ** (bits + 1))).any():
        bits += 1  # odd depths are rare, so a few highlights outweigh one
    return 2**bits - 1 if bits <= 14 else 65535


def to_8_bits(colour: np.ndarray, white: int) -> np.ndarray:
    if white == 1:
        colour = colour * 255.0
    elif white > 255:
        colour = colour // ((white + 1) // 256)
    if colour.dtype.kind == "f":
        colour = np.nan_to_num(np.rint(colour))
    return colour.clip(0, 255).astype(np.uint8)
