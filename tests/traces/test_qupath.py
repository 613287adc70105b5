import math

import numpy as np
import pytest

from foreslide.app.traces import TraceError, read_traces

OLD = "Timestamp;X;Y;Width;Height;Canvas width;Canvas height"
NEW = OLD + ";Downsample factor;Rotation"


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "view.tsv").write_text("\n".join(lines).replace(";", "\t"))
        return read_traces([tmp_path / "view.tsv"])[0]

    return read


def test_the_cursor_is_put_on_the_screen_and_rows_without_it_are_left_out(read):
    trace = read(
        OLD + ";Cursor X;Cursor Y",
        "0;1000;2000;3200;2400;800;600;1400;2200",
        "1;1000;2000;3200;2400;800;600;-1;-1",
        "2;1000;2000;3200;2400;800;600;;",
        "3;960;2000;3200;2400;800;600;1402,0;2200",
    )
    assert trace.t.tolist() == [0, 3]
    assert trace.xy.tolist() == [[100, 50], [110.5, 50]]
    assert trace.buttons.tolist() == [0, 1], "the view panned with the cursor"


def test_a_turned_view_turns_the_cursor(read):
    trace = read(
        NEW + ";Cursor X;Cursor Y;Active tool",
        "0;0;0;1600;1200;800;600;2;0;1000;600;Move",
        f"50;200;-200;1200;1600;800;600;2;{math.pi / 2};1000;600;Move",
    )
    np.testing.assert_allclose(trace.xy, [[500, 300], [400, 400]])


def test_with_no_cursor_the_views_centre_is_followed_through_a_zoom(read):
    trace = read(
        NEW,
        "0;0;0;3200;2400;800;600;4;0",
        "50;40;0;3200;2400;800;600;4;0",
        "100;1240;900;800;600;800;600;1;0",
        "150;1240;907;800;600;800;600;1;0",
    )
    assert np.diff(trace.xy, axis=0).tolist() == [[10, 0], [0, 0], [0, 7]]
    assert trace.buttons.tolist() == [0, 1, 0, 1]


def test_a_view_of_no_size_is_refused(read):
    with pytest.raises(TraceError, match=r"at time 50 .*downsample"):
        read(NEW, "0;0;0;8;6;8;6;1;0", "50;0;0;8;6;8;6;0;0")
