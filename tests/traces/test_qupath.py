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


def test_a_z_stacks_column_t_is_not_the_time(read):
    rows = [f"{50 * row};{row};0;800;600;800;600;1;0;3;0" for row in range(30)]
    assert read(NEW + ";Z;T", *rows).t[:3].tolist() == [0, 50, 100]


@pytest.mark.parametrize("extra", ["", ";Cursor X;Cursor Y"])
@pytest.mark.parametrize("count", [1, 2000])
def test_an_export_on_one_line_names_the_file_to_use(read, extra, count):
    row = "50;0;0;800;600;800;600;1.0;0.0" + ";5;5" * bool(extra)
    with pytest.raises(TraceError, match=r"Export .* one line.*/recordings/"):
        read(NEW + extra + row * count)


@pytest.mark.parametrize("minus", ["-", "\u2212", "\u200e-", "\u200e\u2212"])
def test_a_locales_minus_is_a_minus(read, minus):
    trace = read(
        NEW + ";Cursor X;Cursor Y",
        f"0;-100;-100;800;600;800;600;1;0;{minus}20,5;{minus}10",
        f"50;-100;-100;800;600;800;600;1;0;{minus}1;{minus}1",
        "99;-100;-100;800;600;800;600;1;0;0;0",
    )
    assert trace.xy.tolist() == [[79.5, 90], [100, 100]]


def test_views_come_from_every_row_and_pans_join_into_a_drag(read):
    trace = read(
        NEW + ";Cursor X;Cursor Y",
        "0;0;0;1600;1200;800;600;2;0;;",
        "500;20;0;1600;1200;800;600;2;0;600;600",
        "510;20;0;1600;1200;800;600;2;0;590;600",
        "520;40;0;1600;1200;800;600;2;0;600;600",
        f"2000;540;200;600;800;800;600;1;{math.pi / 2};840;600",
    )
    assert list(trace.views) == [
        (0, "hover", (800, 600, 0.5, 800, 600, 0, False)),
        (500, "canvas", (820, 600, 0.5, 800, 600, 0, False)),
        (510, "canvas", (820, 600, 0.5, 800, 600, 0, False)),
        (520, "canvas", (840, 600, 0.5, 800, 600, 0, False)),
        (620, "hover", (840, 600, 0.5, 800, 600, 0, False)),
        (2000, "hover", (840, 600, 1, 800, 600, 90, False)),
    ]
    sent = [(sample.t, sample.x) for sample, _, _ in trace.viewer_samples()]
    assert sent == [(0, 290), (500, 290), (520, 280), (620, 280), (2000, 400)]


def test_with_no_cursor_a_viewers_samples_are_at_its_middle(read):
    trace = read(NEW, "0;0;0;800;600;800;600;1;0", "150;40;0;800;600;800;600;1;0")
    assert {sample[1:3] for sample, _, _ in trace.viewer_samples()} == {(400, 300)}


def test_times_with_grouped_digits_are_not_taken_for_decimals(read):
    with pytest.raises(TraceError, match=r"Timestamp is '1,000'.*grouping"):
        read(NEW, "1,000;0;0;8;6;8;6;1;0", "1,050;1;0;8;6;8;6;1;0")
