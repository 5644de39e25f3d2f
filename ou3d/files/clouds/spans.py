"""One pass over a source, to learn what a file of another format will have to hold."""

from dataclasses import dataclass, field

import numpy as np

from ou3d.files.clouds.colour import sampled, white_of
from ou3d.files.clouds.fields import RGB, roles
from ou3d.files.clouds.model import CHUNK, Source


@dataclass
class Span:
    """The values of one numeric field."""

    dtype: np.dtype
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True
    sample: list[np.ndarray] = field(default_factory=list)  # of a colour channel

    def fits(self, low: float, high: float) -> bool:
        """Whether an integer field with this range would hold every value exactly."""
        return self.whole and low <= self.low and self.high <= high


def measure_spans(source: Source) -> dict[str, Span]:
    """The span of each numeric field, over its finite values."""
    spans: dict[str, Span] = {}
    channels, start = [name for role, name in roles(source.fields).items() if role in RGB], 0
    for table in source.tables(CHUNK):
        for name, values in table.items():
            if values.dtype.kind not in "iuf":
                continue
            span = spans.setdefault(name, Span(values.dtype))
            if name in channels:
                span.sample.append(sampled(values, start, source.count))
            if values.dtype.kind == "f":
                span.whole = span.whole and bool((values == np.rint(values)).all())
                values = values[np.isfinite(values)]
            if len(values):
                span.low, span.high = min(span.low, values.min().item()), max(span.high, values.max().item())
        start += len(next(iter(table.values())))
    return spans


def white_in(spans: dict[str, Span]) -> int:
    """The colour value of full brightness."""
    role = roles(spans)
    if "red" not in role:
        return 255
    return white_of(np.column_stack([np.concatenate(spans[role[name]].sample) for name in RGB]))
