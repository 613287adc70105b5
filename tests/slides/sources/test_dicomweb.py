"""Slides in a real Orthanc, reached through a relay that records requests and can misbehave."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from benchmarks.harness.server import wait_until
from benchmarks.harness.slides import picture
from foreslide.app.slides import SlideError
from foreslide.app.slides.cache import Cache, SlideCache
from foreslide.app.slides.errors import SlideNotFoundError, UnavailableError
from foreslide.app.slides.sources import dicomweb_reader, dicomweb_server
from foreslide.app.slides.sources.dicomweb import DicomWebSource
from foreslide.app.slides.sources.dicomweb_json import Series
from tests.slides.viewer import decode
from tests.slides.writers import LABEL_COLOR, describe_dicom, write_dicom
from tests.support.programs import require

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
PIXELS = picture(512, 300)
TOKEN = "s3cret-t0ken"


def with_profile(file, tiles):
    optics = Dataset()
    optics.ICCProfile, optics.ObjectiveLensPower = imagecodecs.cms_profile("adobergb"), 20
    file.OpticalPathSequence = [optics]


def as_jpeg_2000(file, tiles):
    file.file_meta.TransferSyntaxUID, file.PhotometricInterpretation = uid.JPEG2000Lossless, "RGB"
    frames = [imagecodecs.jpeg2k_encode(tile, codecformat="j2k", mct=False) for tile in tiles]
    file.PixelData = encapsulate(frames)


def as_sparse(file, tiles):
    """The frames in reverse, without the second."""
    columns = -(-file.TotalPixelMatrixColumns // 128)
    kept = [index for index in reversed(range(len(tiles))) if index != 1]
    file.DimensionOrganizationType, file.NumberOfFrames = "TILED_SPARSE", len(kept)
    file.PixelData = encapsulate([imagecodecs.jpeg8_encode(tiles[index], 92) for index in kept])
    file.PerFrameFunctionalGroupsSequence = [Dataset() for _ in kept]
    for index, groups in zip(kept, file.PerFrameFunctionalGroupsSequence, strict=True):
        position = Dataset()
        position.RowPositionInTotalImagePixelMatrix = index // columns * 128 + 1
        position.ColumnPositionInTotalImagePixelMatrix = index % columns * 128 + 1
        groups.PlanePositionSlideSequence = [position]


KINDS = {
    "jpeg": None,
    "raw": None,
    "profile": with_profile,
    "jpeg 2000": as_jpeg_2000,
    "sparse": as_sparse,
}
SERIES = {kind: f"1.2.{number}" for number, kind in enumerate(KINDS, 1)}


def write_series(folder, kind, series):
    def edit(file, tiles):
        describe_dicom(file)
        if change := KINDS[kind]:
            change(file, tiles)

    return write_dicom(folder / kind, PIXELS, series=series, jpeg=kind != "raw", edit=edit)


def upload(http, folder):
    replies = [
        http.post("/instances", content=path.read_bytes()) for path in sorted(folder.iterdir())
    ]
    return [reply.raise_for_status().json() for reply in replies]


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    """A client of an Orthanc that holds a series of each kind, and the folder of their files."""
    program, folder = require("Orthanc"), tmp_path_factory.mktemp("orthanc")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "HttpPort": port,
        "RemoteAccessAllowed": False,
        "DicomServerEnabled": False,
        "SyncStorageArea": False,
        "StorageDirectory": str(folder / "store"),
        "Plugins": [str(PLUGIN)],
    }
    (folder / "orthanc.json").write_text(json.dumps(settings))
    with (
        subprocess.Popen([program, folder / "orthanc.json"], stderr=subprocess.DEVNULL) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):

        def is_up():
            with suppress(httpx.TransportError):
                return http.get("/dicom-web/studies").is_success

        try:
            wait_until(is_up)
            for kind, series in SERIES.items():
                upload(http, write_series(folder, kind, series))
            yield http, folder
        finally:
            process.kill()


class Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        relay = self.server
        relay.paths.append(self.path)
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, headers, body = 401, {}, b""
        elif relay.one_frame_only and "," in self.path.partition("/frames/")[2]:
            status, headers, body = 400, {}, b""
        elif fault := next(relay.faults, None):
            if fault == "hang":
                self.rfile.read()  # Until the client gives up.
                return
            status, headers, body = fault
        else:
            reply = relay.orthanc.get(self.path, headers={"Accept": self.headers["Accept"]})
            status, body = reply.status_code, reply.content
            headers = {"Content-Type": reply.headers.get("Content-Type", "")}
        self.send_response(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def relay(orthanc, monkeypatch):
    monkeypatch.setenv(dicomweb_server.TOKEN_VARIABLE, f"{TOKEN}\n")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.orthanc, relay.paths, relay.faults = orthanc[0], [], iter(())
        relay.one_frame_only = False
        relay.address = f"dicomweb+http://127.0.0.1:{relay.server_port}/dicom-web"
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        yield relay
        relay.shutdown()


def name_of(kind):
    return f"S25-7/HE {SERIES[kind]}"


@pytest.mark.parametrize("kind", KINDS)
def test_tiles_and_scale_equal_those_of_the_local_files(show, orthanc, relay, kind):
    def seen(slide):
        slide.suffix = "png"
        fields = "width", "height", "microns_per_pixel", "microns_per_pixel_y", "magnification"
        fields += "scan_date", "scanner", "notices"
        return [slide.detail[field] for field in fields], [
            slide.level(n).tobytes() for n in range(3)
        ]

    local = seen(show(orthanc[1] / kind).slide())
    assert seen(show(relay.address).slide(name_of(kind))) == local


def test_jpeg_frames_pass_through_and_come_several_a_request(show, relay):
    site = show(relay.address, show_labels=True)
    slide = site.slide(name_of("jpeg"))
    relay.paths.clear()
    slide.level()
    assert site.library.stats().tiles_passed_through == 12
    asked = [path.rpartition("/frames/")[2] for path in relay.paths if "/frames/" in path]
    assert asked == ["1,2,5,6", "3,4,7,8", "9,10", "11,12"]
    label = decode(site.http.get(f"/v1/slides/{slide.detail['id']}/label.jpeg").content)
    assert label.mean(axis=(0, 1)) == pytest.approx(LABEL_COLOR, abs=3)


def test_a_server_that_sends_one_frame_a_request_gives_the_same_overview(show, relay, monkeypatch):
    monkeypatch.setattr(dicomweb_reader, "GROUP_SIDE", 1)  # So that this small slide is read ahead.
    usual = show(relay.address).slide(name_of("jpeg")).level(2)
    relay.one_frame_only = True
    assert np.array_equal(show(relay.address).slide(name_of("jpeg")).level(2), usual)


def test_a_listing_of_several_pages_is_whole_and_names_no_patient(relay, monkeypatch):
    monkeypatch.setattr(dicomweb_server, "PAGE_SIZE", 2)
    assert sorted(entry.name for entry in DicomWebSource(relay.address).scan()) == [
        *map(name_of, KINDS)
    ]
    assert len(relay.paths) == 4


def test_a_link_is_found_without_a_listing_and_can_name_nothing_else(relay):
    source = DicomWebSource(relay.address)
    assert source.find("1.2/1.2.1").name == name_of("jpeg")
    assert source.find("1.2/1.2.99") is None
    relay.paths.clear()
    for path in ("1.2/../../system", "1.2/1.2.1?x", "1.2/*", "http://127.0.0.1/1.2", "1.2/1.2.1\n"):
        assert source.find(path) is None
    server, series = dicomweb_server.Server(relay.address.partition("+")[2]), Series("1", "2")
    for link in (
        "http://127.0.0.1:1/x",
        f"{server.url}/../system",
        "/studies/1/series/2/instances/3/../..",
    ):
        assert server.bulk_data(series, "3", link) is None
    assert relay.paths == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((403, {}, TOKEN.encode()), r"refused the credential \(HTTP 403"),
        ((404, {}, b""), "no DICOMweb service at that path"),
        ((429, {"Retry-After": "0"}, b""), r"too busy \(HTTP 429"),
        ((500, {}, b""), r"failed \(HTTP 500"),
        ((302, {"Location": "/elsewhere"}, b""), "redirects"),
        ((200, {}, b"<html>"), "not DICOMweb"),
        ("hang", "did not answer in time"),
    ],
)
def test_a_fault_is_named_and_heals(relay, monkeypatch, fault, cause):
    with monkeypatch.context() as patch:
        patch.setattr(dicomweb_server, "READ_TIMEOUT_S", 0.1 if fault == "hang" else 60)
        relay.faults = iter([fault] * 3)
        with pytest.raises(UnavailableError, match=cause) as caught:
            list(DicomWebSource(relay.address).scan())
    assert TOKEN not in str(caught.value)
    assert "/elsewhere" not in relay.paths
    relay.faults = iter(())
    assert len(list(DicomWebSource(relay.address).scan())) == len(KINDS)


def test_a_missing_token_is_named_and_a_password_is_never_shown(relay, monkeypatch):
    monkeypatch.delenv(dicomweb_server.TOKEN_VARIABLE)
    with pytest.raises(UnavailableError, match=dicomweb_server.TOKEN_VARIABLE):
        list(DicomWebSource(relay.address).scan())
    assert DicomWebSource(relay.address.replace("//", "//lab:hunter2@")).address == relay.address


def test_a_busy_moment_is_retried_and_an_outage_leaves_no_hole(show, relay):
    slide = show(relay.address).slide(name_of("jpeg"))
    relay.faults = iter([(503, {}, b"")])
    assert slide.get(0, 0).status_code == 200
    relay.faults = iter([(502, {}, b"")] * 9)
    assert [slide.get(2, 0).status_code, slide.get(0, 0, below=2).status_code] == [503, 503]
    relay.faults = iter(())
    assert np.abs(slide.level(2).mean(axis=(0, 1)) - PIXELS.mean(axis=(0, 1))).max() < 2
    assert slide.get(2, 0).status_code == 200


def test_the_version_follows_the_series_instances(orthanc, relay, tmp_path):
    http, source = orthanc[0], DicomWebSource(relay.address)
    _, top, _ = upload(http, write_series(tmp_path, "jpeg", "1.2.50"))

    def open_series():
        return source.open(source.find("1.2/1.2.50"), lambda stamp: SlideCache(Cache(10**7), stamp))

    try:
        opened = open_series()
        assert (opened.stamp(), opened.reader.info.notices) == (opened.opened_stamp, ())
        http.delete(f"/instances/{top['ID']}")
        assert opened.stamp() != opened.opened_stamp
        assert "full-resolution level is missing" in open_series().reader.info.notices[0]
    finally:
        http.delete(f"/series/{top['ParentSeries']}")
    with pytest.raises(SlideNotFoundError):
        opened.stamp()


def test_the_extra_is_named_when_it_is_missing(monkeypatch):
    monkeypatch.delitem(sys.modules, dicomweb_server.__name__)
    monkeypatch.setitem(sys.modules, "dicomweb_client", None)
    with pytest.raises(SlideError, match=r"foreslide\[dicomweb\]"):
        DicomWebSource("dicomweb+http://127.0.0.1:1/dicom-web")
