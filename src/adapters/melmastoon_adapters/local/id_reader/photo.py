"""Opens a photo as an upright grey image of bounded size."""

import functools
import io
import warnings

import cv2
import numpy as np
from cv2.typing import MatLike
from PIL import Image, ImageOps

from melmastoon_core.errors import InvalidInput

MAX_MEGAPIXELS = 64
_LONGEST_SIDE = 2400
# Pillow would otherwise hand PostScript to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")
_TOO_LARGE = f"has more than {MAX_MEGAPIXELS} megapixels"


def open_photo(data: bytes) -> MatLike:
    """Raises InvalidInput."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise _refusal(_TOO_LARGE)
            image.draft("RGB", (_LONGEST_SIDE * 2 // 3, _LONGEST_SIDE * 2 // 3))
            return _grey(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise _refusal(_TOO_LARGE) from None
    except (OSError, ValueError, SyntaxError):
        raise _refusal("is corrupt or cut short") from None


def _grey(image: Image.Image) -> MatLike:
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))  # A scanner's 16 bits.
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.BILINEAR)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    # The zone is black, whereas stamps and security print are bright in at least one colour.
    return functools.reduce(cv2.max, cv2.split(np.asarray(image))[:3])


def _refusal(cause: str) -> InvalidInput:
    return InvalidInput.at("inputs.image", f"The image {cause}.")
