"""Answers a JSON list of questions on stdin with SciPy's interpolation, as JSON on stdout."""

import json
import sys
from typing import Any

import numpy as np
from scipy import ndimage


def answer(question: dict[str, Any]) -> list[float]:
    """Sizes and points come x first, with texel centres at i + 0.5; SciPy's are x last, at i."""
    image = np.reshape(question["texels"], question["size"][::-1])
    points = np.reshape(question["points"], (-1, image.ndim))[:, ::-1] - 0.5
    values = ndimage.map_coordinates(image, points.T, **question["options"])
    return [float(value) for value in values]


json.dump([answer(question) for question in json.load(sys.stdin)], sys.stdout)
