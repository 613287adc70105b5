"""The parser of tile URLs, on seeded random input."""

from contextlib import suppress
from urllib.parse import urlencode

from hypothesis import given, settings
from hypothesis import strategies as st

from foreslide.app.service.slide_api.urls import parse_tile_url
from foreslide.app.slides import SlideError

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)

URL = "/v1/slides/ab12/slide_files/10/3_4.jpeg?channels=0&plane=1"


@seeded
@given(
    st.tuples(st.integers(0, 99), *[st.integers(0, 10**8)] * 2),
    st.text(st.characters(codec="utf-8")),
)
def test_a_tile_url_reads_back(place, channels):
    query = urlencode({"other": "?", "channels": channels, "v": "7", "plane": 3})
    url = "https://host/lab/v1/slides/ab12/slide_files/{}/{}_{}.png?".format(*place) + query
    assert parse_tile_url(url) == ("ab12", place, channels, "7", 3, "png")


@seeded
@given(st.integers(0, len(URL)), st.integers(0, 3), st.text("./-%_\\0a?&", max_size=4))
def test_a_damaged_tile_url_names_no_path(at, cut, added):
    with suppress(SlideError):
        address = parse_tile_url(URL[:at] + added + URL[at + cut :])
        assert address.slide_id.replace("_", "a").isalnum()
        assert min(*address.place, address.plane or 0) >= 0
