"""Scale, magnification and channel names, from the dialects in which TIFF files record them."""

import math
import re
from typing import NamedTuple
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffFile, TiffPage

from ...reader import WHITE, Rgb, Stain
from .layout import Layout

_MICRONS_PER_UNIT = {
    "nm": 1e-3,
    "µm": 1.0,
    "um": 1.0,
    "micron": 1.0,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}


class Metadata(NamedTuple):
    format: str
    microns_per_pixel: float | None = None
    magnification: float | None = None
    stains: tuple[Stain, ...] = ()


def read_metadata(tiff: TiffFile, layout: Layout) -> Metadata:
    page = layout.series.keyframe
    if layout.series.kind == "ome":
        return parse_ome(tiff.ome_metadata or "", layout.series.name)
    if page.is_svs:
        return parse_aperio(page.description)
    if page.is_qpi:
        descriptions = [channel.aspage().description for channel in layout.levels[0]]
        return parse_qptiff(descriptions)._replace(microns_per_pixel=_resolution(page))
    if imagej := tiff.imagej_metadata:
        unit = str(imagej.get("unit")).replace("\\u00B5", "µ")
        return Metadata("imagej-tiff", _resolution(page, _MICRONS_PER_UNIT.get(unit)))
    return Metadata("generic-tiff", _resolution(page))


def parse_aperio(description: str) -> Metadata:
    fields = dict(re.findall(r"\|\s*(MPP|AppMag)\s*=([^|;]*)", description))
    return Metadata("aperio", parse_number(fields.get("MPP")), parse_number(fields.get("AppMag")))


def parse_ome(xml: str, image_name: str) -> Metadata:
    root = _parse_xml(xml)
    images = root.findall("{*}Image")
    image = next((image for image in images if image.get("Name", "") == image_name), None)
    if image is None or (pixels := image.find("{*}Pixels")) is None:
        return Metadata("ome-tiff")
    size = parse_number(pixels.get("PhysicalSizeX"))
    unit = _MICRONS_PER_UNIT.get(pixels.get("PhysicalSizeXUnit", "µm").replace("μ", "µ"))
    objectives = root.findall("{*}Instrument/{*}Objective")
    if (used := image.find("{*}ObjectiveSettings")) is not None:
        objectives = [lens for lens in objectives if lens.get("ID") == used.get("ID")]
    power = objectives[0].get("NominalMagnification") if len(objectives) == 1 else None
    stains = [
        Stain(channel.get("Name") or channel.get("Fluor"), _ome_color(channel.get("Color")))
        for channel in pixels.findall("{*}Channel")
    ]
    if all(stain.color == WHITE for stain in stains):  # White is the schema's default.
        stains = [Stain(stain.name) for stain in stains]
    microns = size * unit if size and unit else None
    return Metadata("ome-tiff", microns, parse_number(power), tuple(stains))


def parse_qptiff(descriptions: list[str]) -> Metadata:
    """Read the XML that comes with each channel's page."""
    pages = [_parse_xml(description) for description in descriptions]
    stains = tuple(
        Stain(
            (page.findtext("Biomarker") or "").strip() or page.findtext("Name"),
            _decimal_color(page.findtext("Color") or ""),
        )
        for page in pages
    )
    power = re.match(r"\s*([0-9.]+)\s*x", pages[0].findtext("Objective") or "", re.IGNORECASE)
    return Metadata("qptiff", None, parse_number(power[1]) if power else None, stains)


def parse_number(text: str | None) -> float | None:
    """Read a positive number. Scanners set up for some languages write a decimal comma."""
    try:
        number = float((text or "").replace(",", "."))
    except ValueError:
        return None
    return number if 0 < number < math.inf else None


def _parse_xml(xml: str) -> ElementTree.Element:
    """Damaged metadata costs the slide its scale and channel names, not its picture."""
    try:
        return ElementTree.fromstring(xml)
    except (ElementTree.ParseError, ValueError):
        return ElementTree.Element("unreadable")


def _resolution(page: TiffPage, microns_per_unit: float | None = None) -> float | None:
    unit = microns_per_unit or {RESUNIT.INCH: 25400.0, RESUNIT.CENTIMETER: 1e4}.get(
        page.tags.valueof("ResolutionUnit", RESUNIT.INCH)
    )
    pixels, units = page.tags.valueof("XResolution", (0, 0))
    return unit * units / pixels if unit and pixels else None


def _ome_color(text: str | None) -> Rgb | None:
    """OME packs red, green, blue and alpha into a signed 32-bit number."""
    if not re.fullmatch(r"-?[0-9]{1,10}", text or ""):
        return None
    red, green, blue, _ = (int(text or 0) % 2**32).to_bytes(4)
    return (red, green, blue) if red or green or blue else None


def _decimal_color(text: str) -> Rgb | None:
    if not (
        match := re.fullmatch(r"([0-9]{1,3}),([0-9]{1,3}),([0-9]{1,3})", text.replace(" ", ""))
    ):
        return None
    red, green, blue = (min(int(part), 255) for part in match.groups())
    return (red, green, blue) if red or green or blue else None
