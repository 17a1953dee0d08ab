"""Answers a JSON list of questions about arrays on stdin with SciPy, as JSON on stdout.

Sizes, points, orders and matrices come x first, and SciPy's are x last. Points are indices.
"""

import json
import sys
from typing import Any

import numpy as np
from scipy import interpolate, ndimage

BORDER = 2.0
PADDING = 6


def answer(question: dict[str, Any]) -> Any:
    channels = np.reshape(question["texels"], (*question["size"][::-1], -1))
    image, kind, order = channels[..., 0], question["kind"], question.get("order")
    options = {"order": order, "mode": question.get("mode"), "prefilter": False}
    if kind == "affine":
        matrix = np.array(question["matrix"])[[2, 1, 0, 3]][:, [2, 1, 0, 3]]
        return ndimage.affine_transform(image, matrix, cval=BORDER, **options)

    points, orders = np.array(question["points"])[:, ::-1], question["orders"][::-1]

    def sample(values: Any, border: float) -> Any:
        return ndimage.map_coordinates(values, points.T, cval=border, **options)

    if kind == "value":
        return sample(image, BORDER)
    if kind == "label":
        labels = np.union1d(image, [BORDER])
        votes = [
            sample((image == label) * 1.0, float(label == BORDER)) for label in labels
        ]
        return labels[np.argmax(np.round(votes, 12), axis=0)]
    if kind == "alpha":
        alpha = sample(channels[..., 3], BORDER)
        colours = [
            sample(channels[..., c] * channels[..., 3], BORDER**2) / alpha
            for c in range(3)
        ]
        return np.stack([*colours, alpha], axis=-1)

    padded = np.pad(image, PADDING, mode="edge")
    if kind == "keys":
        # Keys's cubic is Hermite's, with slopes that are the parameter times a central difference.
        slopes = question["a"] * (np.roll(padded, 1) - np.roll(padded, -1))
        cubic = interpolate.CubicHermiteSpline(
            np.arange(padded.size) - PADDING, padded, slopes
        )
        return cubic(points[:, 0], orders[0])
    degree = question["order"]
    knots = tuple(
        np.arange(n + degree + 1) - PADDING - (degree + 1) / 2 for n in padded.shape
    )
    if max(orders) > degree:
        return np.zeros(len(points))
    return interpolate.NdBSpline(knots, padded, degree)(points, nu=orders)


json.dump(
    [np.ravel(answer(question)).tolist() for question in json.load(sys.stdin)],
    sys.stdout,
)
