"""Answers a JSON list of questions on stdin with Pillow's or SciPy's resizing, as JSON on stdout."""

import json
import sys
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage


def answer(question: dict[str, Any]) -> list[float]:
    """Sizes come x first, as Pillow's do; SciPy's arguments come in its own order."""
    image = np.reshape(question["texels"], question["size"][::-1])
    if question["call"] == "pillow":
        picture = Image.fromarray(image.astype(np.float32))
        size, box = tuple(question["to"]), tuple(question["box"])
        result = np.asarray(picture.resize(size, Image.Resampling[question["filter"]], box))
    else:
        result = getattr(ndimage, question["call"])(image, **question["options"])
    return [float(value) for value in result.flat]


json.dump([answer(question) for question in json.load(sys.stdin)], sys.stdout)
