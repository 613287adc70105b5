import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreslide.app.service.iiif.request import is_within_limits, parse_request
from foreslide.app.slides.errors import InvalidRequestError

WHOLE = 300, 200


@pytest.mark.parametrize(
    ("region", "box"),
    [
        ("full", (0, 0, 300, 200)),
        ("square", (50, 0, 250, 200)),
        ("125,15,120,140", (125, 15, 245, 155)),
        ("125,15,200,200", (125, 15, 300, 200)),
        ("pct:41.6,7.5,40,70", (125, 15, 245, 155)),
        ("pct:41.6,7.5,66.6,100", (125, 15, 300, 200)),
    ],
)
def test_regions(region, box):
    assert parse_request(WHOLE, region, "max", "0", "default.jpg").region == box


@pytest.mark.parametrize(
    ("whole", "size", "pixels"),
    [
        (WHOLE, "max", (300, 200)),
        (WHOLE, "150,", (150, 100)),
        (WHOLE, ",150", (225, 150)),
        (WHOLE, "pct:50", (150, 100)),
        (WHOLE, "225,100", (225, 100)),
        (WHOLE, "!225,100", (150, 100)),
        (WHOLE, "!900,100", (150, 100)),
        (WHOLE, "^360,", (360, 240)),
        (WHOLE, "^pct:120", (360, 240)),
        (WHOLE, "^!360,360", (360, 240)),
        (WHOLE, "^max", (5016, 3344)),
        ((100_000, 100_000), "max", (4096, 4096)),
        ((100_000, 10_000), "!50000,50000", (8192, 819)),
        ((100_000, 3), "100,", (100, 1)),
    ],
)
def test_sizes(whole, size, pixels):
    assert parse_request(whole, "full", size, "0", "default.jpg").size == pixels


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("300,0,10,10/max/0/default.jpg", "outside the slide's 300 × 200"),
        ("0,0,0,10/max/0/default.jpg", "is empty"),
        ("-1,0,10,10/max/0/default.jpg", "region"),
        ("0,0,١٠,10/max/0/default.jpg", "region"),
        ("full/full/0/default.jpg", "size"),
        ("full/,/0/default.jpg", "size"),
        ("full/!10,/0/default.jpg", "size"),
        ("full/0,/0/default.jpg", "less than a pixel"),
        ("full/pct:0.1/0/default.jpg", "less than a pixel"),
        ("full/301,/0/default.jpg", "put ^ first"),
        ("full/pct:100.01/0/default.jpg", "put ^ first"),
        ("full/!400,400/0/default.jpg", "put ^ first"),
        ("full/^8193,1/0/default.jpg", "8192 pixels a side"),
        ("full/^4097,4096/0/default.jpg", "16777216 in all"),
        ("full/^8192,2048/45/default.jpg", "needs more than"),
        ("full/max/361/default.jpg", "rotation"),
        ("full/max/nan/default.jpg", "rotation"),
        ("full/max/0/native.jpg", "quality"),
        ("full/max/0/default.gif", "format"),
    ],
)
def test_refusals_name_the_cause(path, cause):
    with pytest.raises(InvalidRequestError) as refusal:
        parse_request(WHOLE, *path.split("/"))
    assert cause in str(refusal.value)


@given(st.integers(1, 10**6), st.integers(1, 10**6), st.sampled_from(["max", "^max"]))
def test_max_keeps_the_shape_within_the_limits(width, height, size):
    across, down = parse_request((width, height), "full", size, "0", "default.png").size
    assert is_within_limits((across, down))
    assert abs(across * height - down * width) <= max(width, height)
