"""Conversion from a scanner's colour profile to sRGB."""

import io
import logging

import numpy as np
from PIL import Image, ImageCms

from ..reader import Pixels

logger = logging.getLogger(__name__)


class SrgbConversion:
    def __init__(self, profile: bytes) -> None:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        intent = ImageCms.Intent(ImageCms.getDefaultIntent(source))
        self._transform = ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), "RGB", "RGB", intent
        )

    def __call__(self, pixels: Pixels) -> Pixels:
        image = Image.fromarray(pixels)
        self._transform.apply_in_place(image)
        return np.asarray(image)

    def changes_colors(self) -> bool:
        steps = np.arange(0, 256, 17, dtype=np.uint8)
        probe = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(64, 64, 3)
        return bool(np.abs(self(probe).astype(int) - probe).max() > 1)


def conversion_to_srgb(profile: bytes | None) -> SrgbConversion | None:
    """Give None where pixels can be shown as they are, which keeps their tiles passing through."""
    if not profile:
        return None
    try:
        conversion = SrgbConversion(profile)
    except (OSError, ValueError, ImageCms.PyCMSError) as error:
        logger.warning("Ignoring a colour profile that cannot be applied to RGB: %s", error)
        return None
    return conversion if conversion.changes_colors() else None
