"""OpenUrban3D's eqs. 19-21, in percent."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def metrics(confusion: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    """From `confusion` [C, C + 1]: rows are true classes, and the last column is for predictions that match none."""
    right, true, said = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)[:-1]
    present = np.flatnonzero(true)
    iou, accuracy = 100 * right[present] / (true + said - right)[present], 100 * right[present] / true[present]
    return {
        "miou": float(iou.mean()),
        "macc": float(accuracy.mean()),
        "oa": float(100 * right.sum() / true.sum()),
        "classes": {
            names[row]: {"iou": float(iou[i]), "accuracy": float(accuracy[i]), "points": true[row].item()}
            for i, row in enumerate(present.tolist())
        },
        "confusion": {"rows": list(names), "columns": [*names, "none"], "counts": confusion.tolist()},
    }
