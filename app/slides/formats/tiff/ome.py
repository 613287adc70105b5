"""OME-TIFF: the XML says which page holds each channel and plane, and what the image is.

An image's pages and its metadata come from the same XML element, so they cannot be mismatched.
"""

import math
import re
from functools import partial
from xml.etree.ElementTree import Element

from tifffile import TiffFile, TiffPage

from ...errors import SlideError
from ...reader import WHITE, Rgb, Stain
from ...rendering.channels import MAX_CHANNELS
from ..metadata import (
    bounded_properties,
    in_microns,
    instrument,
    parse_date,
    parse_number,
    parse_xml,
    pixel_size,
    visible_color,
)
from ..notices import CUT_SHORT, only_first_time_of, only_largest_of
from .files import TiffFiles
from .layout import ONLY_SIDE_IMAGES, Layout, Page, is_color, pyramid_of, side_image_kind
from .metadata import Metadata, with_tags


class _Image:
    """One `Image` element, and the way to its pages."""

    def __init__(self, element: Element, pixels: Element, files: TiffFiles, own: set[str]) -> None:
        """`own` holds the UUID and the names that the XML has for the file that was opened."""
        self.element = element
        self._pixels = pixels
        self._files = files
        self._own = own
        self.sizes = {axis: max(_whole(pixels.get(f"Size{axis}"), 1), 1) for axis in "XYZCT"}
        order = pixels.get("DimensionOrder", "")[2:]
        self._order = order if sorted(order) == sorted("CTZ") else "CZT"

    def count_channel_pages(self) -> None:
        """`SizeC` counts samples, of which a page may hold several whatever the XML says of it."""
        if (first := self.page(0, 0)) is not None:
            self.sizes["C"] = max(self.sizes["C"] // first.samplesperpixel, 1)

    def page(self, channel: int, plane: int) -> TiffPage | None:
        """Find a page of the first time point. None if it, or its file, is missing."""
        wanted = self._number({"C": channel, "Z": plane, "T": 0})
        for data in self._pixels.iterfind("{*}TiffData"):
            start = self._number({axis: _whole(data.get(f"First{axis}"), 0) for axis in "CZT"})
            count = _whole(
                data.get("PlaneCount") or data.get("NumPlanes"), int("IFD" in data.attrib)
            )
            if start <= wanted < start + (count or math.inf):
                name = self._other_file(data)
                tiff = self._files.named(name) if name else self._files.main
                return tiff and _page(tiff, _whole(data.get("IFD"), 0) + wanted - start)
        return None

    def _number(self, place: dict[str, int]) -> int:
        number = 0
        for axis in reversed(self._order):
            number = number * self.sizes[axis] + place[axis]
        return number

    @property
    def is_in_this_file(self) -> bool:
        return not all(map(self._other_file, self._pixels.iterfind("{*}TiffData")))

    def _other_file(self, data: Element) -> str | None:
        uuid = data.find("{*}UUID")
        if uuid is None or {uuid.text, uuid.get("FileName")} & self._own:
            return None
        return uuid.get("FileName", "").replace("\\", "/")


def find_ome_layout(xml: str, files: TiffFiles, plane: int | None) -> Layout | None:
    """Find the largest image. Gives None if the XML does not describe the file's pages."""
    if (root := parse_xml(xml)) is None:
        return None
    own = {root.get("UUID", "")} if "UUID" in root.attrib else set()
    if (elsewhere := root.find("{*}BinaryOnly[@MetadataFile]")) is not None:
        root = parse_xml(files.companion_xml(elsewhere.attrib["MetadataFile"]))
        if root is None:
            return None
    names = {uuid.get("FileName", "") for uuid in root.iterfind(".//{*}TiffData/{*}UUID")}
    # A file that names only one file names itself, perhaps as it was before it was renamed.
    own |= names if len(names) == 1 else {files.main.filename}
    images = [
        _Image(element, pixels, files, own)
        for element in root.iterfind("{*}Image")
        if (pixels := element.find("{*}Pixels[{*}TiffData]")) is not None
    ]
    # Each file of a set describes every image of the set, and is shown as its own.
    if not (images := [image for image in images if image.is_in_this_file]):
        return None
    slides, others = sort_images([image.element for image in images])
    main = images[slides[0]]
    main.count_channel_pages()
    if main.sizes["C"] > MAX_CHANNELS:
        raise SlideError(f"it has more than {MAX_CHANNELS} channels")
    planes, notices = main.sizes["Z"], []
    plane = planes // 2 if plane is None else plane
    pages = [main.page(channel, plane) for channel in range(main.sizes["C"])]
    first = pages[0]
    if first is None or (first.imagewidth, first.imagelength) != (main.sizes["X"], main.sizes["Y"]):
        return None
    if is_color(first) and len(pages) > 1:
        notices.append(f"The file holds {len(pages)} colour pictures, of which the first is shown.")
        del pages[1:]
    present = [page for page in pages if page is not None]
    if len(present) < len(pages):
        raise SlideError("some of its channels are missing: a file is absent or cut short")
    if any((page.shape, page.dtype) != (first.shape, first.dtype) for page in present):
        return None
    files.expect_directories([(page.parent, at) for page in present for at in page.subifds or ()])
    smaller: list[list[Page | None]] = [
        [_sub_page(page, level) for page in present] for level in range(len(first.subifds or ()))
    ]
    if any(page is None for level in smaller for page in level):
        notices.append(CUT_SHORT)
    if len(slides) > 1:
        notices.append(only_largest_of(len(slides)))
    if main.sizes["T"] > 1:
        notices.append(only_first_time_of(main.sizes["T"]))
    side_images = {kind: partial(images[at].page, 0, 0) for kind, at in others.items()}
    metadata = with_tags(describe(root, main.element), first)
    return Layout(pyramid_of(list(present), smaller), metadata, planes, side_images, tuple(notices))


def sort_images(images: list[Element]) -> tuple[list[int], dict[str, int]]:
    """Give the indices of the slides among some images, largest first, and of the side images."""

    def area(index: int) -> int:
        sizes = next((pixels.attrib for pixels in images[index].iterfind("{*}Pixels")), {})
        return _whole(sizes.get("SizeX"), 0) * _whole(sizes.get("SizeY"), 0)

    kinds = [side_image_kind(image.get("Name", ""), len(images)) for image in images]
    if all(kinds):
        raise SlideError(ONLY_SIDE_IMAGES)
    slides = sorted((at for at, kind in enumerate(kinds) if not kind), key=area, reverse=True)
    return slides, {kind: at for at, kind in enumerate(kinds) if kind}


def describe(root: Element, image: Element) -> Metadata:
    if (pixels := image.find("{*}Pixels")) is None:
        return Metadata("ome-tiff")
    sizes = {axis: pixels.get(f"PhysicalSize{axis}") for axis in "XYZ"}
    width, height, spacing = (
        in_microns(size, pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis, size in sizes.items()
    )
    microns, aspect = pixel_size(width, height)
    if width is None and height is None:  # Its unit may be "pixel", which still gives a shape.
        microns, aspect = pixel_size(parse_number(sizes["X"]), parse_number(sizes["Y"]), None)
    objective = _referred_to(root, "{*}Instrument/{*}Objective", image.find("{*}ObjectiveSettings"))
    used = _referred_to(root, "{*}Instrument", image.find("{*}InstrumentRef"))
    microscope = found.attrib if (found := used.find("{*}Microscope")) is not None else {}
    stains = [
        Stain(channel.get("Name") or channel.get("Fluor"), _color(channel.get("Color")))
        for channel in pixels.findall("{*}Channel")
    ]
    if all(stain.color == WHITE for stain in stains):  # White is the schema's default.
        stains = [Stain(stain.name) for stain in stains]
    properties = {
        f"ome.{kind}.{name}": value
        for kind, element in (("Image", image), ("Pixels", pixels), ("Objective", objective))
        for name, value in element.attrib.items()
    }
    for pair in root.iterfind("{*}StructuredAnnotations/{*}MapAnnotation/{*}Value/{*}M"):
        properties[f"ome.{pair.get('K')}"] = pair.text or ""
    return Metadata(
        "ome-tiff",
        microns,
        aspect,
        parse_number(objective.get("NominalMagnification")),
        tuple(stains),
        spacing,
        parse_date(image.findtext("{*}AcquisitionDate")),
        instrument(microscope.get("Manufacturer"), microscope.get("Model")),
        bounded_properties(properties.items()),
    )


def _referred_to(root: Element, path: str, reference: Element | None) -> Element:
    """Find the element that a reference names, or the only one there is, or else an empty one."""
    found = root.findall(path)
    if reference is not None:
        found = [element for element in found if element.get("ID") == reference.get("ID")]
    return found[0] if len(found) == 1 else Element("absent")


def _page(tiff: TiffFile, index: int) -> TiffPage | None:
    try:
        return tiff.pages[index].aspage()
    except Exception:  # Missing or damaged. A storage fault is raised when the file is closed.
        return None


def _sub_page(page: TiffPage, level: int) -> TiffPage | None:
    try:
        page.parent.filehandle.seek((page.subifds or ())[level])
        return TiffPage(page.parent, (page.index, level + 1))
    except Exception:  # As above.
        return None


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"\s*[0-9]{1,12}\s*", text) else default


def _color(text: str | None) -> Rgb | None:
    """OME packs red, green, blue and alpha into a signed 32-bit number."""
    if not re.fullmatch(r"-?[0-9]{1,10}", text or ""):
        return None
    return visible_color((int(text or 0) % 2**32).to_bytes(4)[:3])
