"""Conversion from the colour profile in a file to sRGB."""

import io
from collections.abc import Callable

import imagecodecs
import numpy as np
from PIL import Image, ImageCms

from ..reader import Pixels

Conversion = Callable[[Pixels], Pixels]

UNUSABLE_PROFILE = "Its colour profile cannot be applied, so its colours may be wrong."


class UnusableProfileError(Exception):
    """The profile is damaged, or describes another kind of pixel."""


def profile_space(profile: bytes | None) -> str:
    """Name the colour space that a profile's header declares: "RGB", "GRAY", "CMYK" or another."""
    return (profile or b"")[16:20].decode("latin-1").strip()


def conversion_to_srgb(profile: bytes | None) -> Conversion | None:
    """Convert 8-bit RGB. Give None where it would change nothing, so that tiles pass through."""
    if not profile:
        return None
    if profile_space(profile) == "GRAY":
        ramp = Image.frombytes("L", (256, 1), bytes(range(256)))
        convert: Conversion = np.asarray(_transform(profile, "L").apply(ramp))[0, :, 1].take
    else:
        transform = _transform(profile, "RGB")

        def convert(pixels: Pixels) -> Pixels:
            image = Image.fromarray(pixels)
            transform.apply_in_place(image)
            return np.asarray(image)

    steps = np.arange(0, 256, 17, dtype=np.uint8)
    probe = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(64, 64, 3)
    return convert if np.abs(convert(probe).astype(int) - probe).max() > 1 else None


def deep_to_srgb(pixels: Pixels, profile: bytes) -> Pixels:
    """Convert 16-bit pixels of one sample or three at their own depth, which avoids banding."""
    is_grey = pixels.shape[2] == 1
    converted = imagecodecs.cms_transform(
        np.ascontiguousarray(pixels[..., 0] if is_grey else pixels),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace="gray" if is_grey else "rgb",
        outcolorspace="rgb",
        intent=profile[67] & 3,
    )
    return converted[..., 1:2] if is_grey else converted


def conversion_from_cmyk(profile: bytes | None) -> Callable[[Image.Image], Image.Image]:
    """Convert inks to sRGB by their profile, or by the plain formula if they have none."""
    if profile is None or profile_space(profile) != "CMYK":
        return lambda image: image.convert("RGB")
    return _transform(profile, "CMYK").apply


def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        intent = ImageCms.Intent(ImageCms.getDefaultIntent(source))
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", intent)
    except (OSError, ValueError, ImageCms.PyCMSError) as error:
        raise UnusableProfileError(UNUSABLE_PROFILE) from error
