"""One pass over a source, to learn what a file of another format will have to hold."""

from dataclasses import dataclass

import numpy as np

from ou3d.files.clouds.fields import RGB, roles
from ou3d.files.clouds.model import CHUNK, Source


@dataclass
class Span:
    """The values of one numeric field."""

    dtype: np.dtype
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True

    def fits(self, low: float, high: float) -> bool:
        """Whether an integer field with this range would hold every value exactly."""
        return self.whole and low <= self.low and self.high <= high


def survey(source: Source) -> dict[str, Span]:
    """The span of each numeric field, over its finite values."""
    spans: dict[str, Span] = {}
    for table in source.tables(CHUNK):
        for name, values in table.items():
            if values.dtype.kind not in "iuf":
                continue
            span = spans.setdefault(name, Span(values.dtype))
            if values.dtype.kind == "f":
                span.whole = span.whole and bool((values == np.rint(values)).all())
                values = values[np.isfinite(values)]
            if len(values):
                span.low, span.high = min(span.low, values.min().item()), max(span.high, values.max().item())
    return spans


def brightest(spans: dict[str, Span]) -> float:
    """The peak colour value; 0 without colour."""
    role = roles(spans)
    return max(0, *(spans[role[name]].high for name in RGB)) if "red" in role else 0
