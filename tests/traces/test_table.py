import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreslide.app.traces import TraceError, read_traces

CLEAN = "t,x,y\n0,10.5,20\n16,1200.25,21\n33,14,-22\n"
EVENTS = [[0, 10.5, 20], [16, 1200.25, 21], [33, 14, -22]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        file = tmp_path / "trace.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_traces([file], **options)

    return read


def events(trace):
    return np.column_stack([trace.t, trace.xy]).tolist()


def table(times, header="t"):
    return f"{header},x,y\n" + "".join(f"{t},{i},0\n" for i, t in enumerate(times))


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": CLEAN.replace(",", "   "),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": 't,x,y\n0,"10,5",20\n16,"1200,25",21\n33,14,-22\n',
    "grouped digits": "t;x;y\n0;10,5;20\n16;1.200,25;21\n33;14;-22\n",
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows title": ("Données\n" + CLEAN).encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "header case": CLEAN.replace("t,x,y", "Time (ms), X [px], Y"),
    "title": 'Study "A; day 1, room 2\nsep=,\n\n' + CLEAN,
    "title like a header": "Cursor positions (t, x, y)\nDay 1\n" + CLEAN,
    "numpy": "# t x y pressure\n0 10.5 20 7\n16 1200.25 21 7\n# a note\n33 14 -22 7\n",
    "row numbers": "#,t,x,y\n1,0,10.5,20\n2,16,1200.25,21\n3,33,14,-22\n",
    "times of day": "time;x;y\n00:00:00;10,5;20\n00:00:00,016;1200,25;21\n00:00:00.033;14;-22\n",
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "comment": CLEAN + '# end,"really\n',
    "joined files": CLEAN.replace("33,", "t,x,y\n33,"),
    "trailing separator": CLEAN.replace("0\n", "0,\n"),
    "other columns": "y,note,x,t\n20,a,10.5,0\n21,,1200.25,16\n-22,c,14,33\n",
    "seconds": "t,x,y\n0,10.5,20\n0.0160000003,1200.25,21\n0.033,14,-22\n",
    "microseconds": "t,x,y\n0,10.5,20\n16000,1200.25,21\n33000,14,-22\n",
    "newest first": "t,x,y\n33,14,-22\n16,1200.25,21\n0,10.5,20\n",
    "dates": "time,x,y\n1970-01-01T00:00:00Z,10.5,20\n1970-01-01 00:00:00.016,1200.25,21\n"
    "1970-01-01T01:00:00.033+01:00,14,-22\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_how_a_table_was_saved_makes_no_difference(read, form):
    (trace,) = read(SAVED_AS[form])
    assert events(trace) == EVENTS


def test_sapimouse_is_in_milliseconds_and_tells_the_buttons(read):
    (trace,) = read(
        "client timestamp,button,state,x,y\n"
        "1,NoButton,Move,1,1\n2,Left,Pressed,1,1\n3,Left,Drag,2,1\n4,Right,Pressed,2,1\n"
        "5,Left,Released,2,1\n6,Right,Drag,3,1\n7,NoButton,Move,4,1\n"
    )
    assert trace.t.tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert trace.buttons.tolist() == [0, 1, 1, 3, 2, 2, 0]


def test_balabit_is_in_seconds_and_has_rows_with_no_position(read):
    (trace,) = read(
        "record timestamp,client timestamp,button,state,x,y\n"
        "9,0.0,NoButton,Move,5,5\n9,0.5,Scroll,Down,0,0\n9,1.0,NoButton,Move,65535,65535\n"
        "9,1.4999999999,NoButton,Drag,6,5\n9,2.0,Left,Released,6,5\n",
        time_unit="us",
    )
    assert events(trace) == [[0, 5, 5], [1500, 6, 5], [2000, 6, 5]]
    assert trace.buttons.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "columns", ["t=Zeit,x=pos x,y=PosY,person=Wer", "Zeit, Pos_X, PosY, Wer", "Zeit,Pos X,PosY,Wer"]
)
def test_named_columns_split_interleaved_people(read, columns):
    rows = "Zoë;0;1;2;9\n李;5005;7;8;9\nZoë;20;3;4;9\n李;5025;9;10;9\nTotal;10050;20;24;36\n"
    traces = read("Wer;Zeit;Pos X;PosY;x\n" + rows, columns=columns)
    assert {trace.person: events(trace) for trace in traces} == {
        "Zoë": [[0, 1, 2], [20, 3, 4]],
        "李": [[5005, 7, 8], [5025, 9, 10]],
    }


def test_names_in_an_old_windows_encoding_stay_apart(read):
    rows = "person,t,x,y\nZoë,0,1,1\nZoë,9,2,2\nZoé,0,1,1\nZoé,9,2,2\n"
    assert len({trace.person for trace in read(rows.encode("cp1252"))}) == 2


def test_a_session_column_splits_one_persons_rows(read):
    traces = read(
        "person,session,t,x,y,buttons\na,1,0,0,0,\na,1,9,1,0,1\na,2,0,5,0,2\na,2,9,6,0,0\n"
    )
    assert [(trace.person, trace.buttons.tolist()) for trace in traces] == [
        ("a", [0, 1]),
        ("a", [2, 0]),
    ]
    assert traces[0].name != traces[1].name


def test_buttons_may_be_true_or_false(read):
    (trace,) = read("t,x,y,down\n0,0,0,False\n9,1,0,TRUE\n18,2,0,1.0\n", columns="buttons=down")
    assert trace.buttons.tolist() == [0, 1, 1]


def test_a_fast_mouse_on_a_slow_clock_is_read(read):
    (trace,) = read(table([16 * (i // 16) for i in range(64)]))
    assert (len(trace.t), trace.t[-1]) == (64, 48)


def test_an_ambiguous_unit_names_the_flag_that_settles_it(read):
    with pytest.raises(TraceError, match=r"ambiguous.*--time-unit s or --time-unit ms"):
        read(table([0, 1, 2]))
    assert read(table([0, 1, 2]), time_unit="s")[0].t.tolist() == [0, 1000, 2000]
    assert read(table([0, 1, 2], "t_ms"), time_unit="s")[0].t.tolist() == [0, 1, 2]


def test_time_never_runs_backwards(read):
    (trace,) = read(table([9000, 9010, 9010, 9005, 9020, 9030, 0, 10]))
    assert trace.t[:6].tolist() == [9000, 9010, 9010, 9010, 9020, 9030]
    assert np.diff(trace.t[5:]).tolist() == [2200, 10], "a reset clock goes on after a break"


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("title\n\n" + CLEAN + "50,abc,1\n", None, "line 7: x is 'abc'"),
        (CLEAN + "50,,1\n", None, "line 5: x is empty"),
        (CLEAN + "50,nan,1\n", None, "line 5: x is 'nan'"),
        (CLEAN + "50,1e8,1\n", None, "line 5: x is '1e8'"),
        (CLEAN + "50,1", None, "line 5: the row has 2 cells"),
        (CLEAN + "50,1,5,2\n", None, "line 5: the row has 4 cells.*decimal commas"),
        (CLEAN + '50,"1,2\n60,1,2\n', None, "line 5: the row cannot be split"),
        ("t;x;y\n0;981;1\n16;1,020;1\n", None, "line 3: x is '1,020'.*thousands"),
        ("t;x;y\n0;981.5;1\n16;1,020;1\n", None, "line 3: x is '1,020'.*thousands"),
        ("t;x;y\n0;1,981.5;1\n16;1,020;1\n", None, "line 3: x is '1,020'.*thousands"),
        (
            "t;button;state;x;y\n0;;;1,020;1\n16;;;1,030;1\n",
            None,
            "line 2: x is '1,020'.*thousands",
        ),
        (table([0, 0.016, 0.032], "t_ms"), None, "header says ms.*--time-unit s"),
        (table([0, 500, 10, 510] * 9), None, "not in order of time.*--columns person="),
        (table([f"2026-01-31 14:05:0{i // 30}" for i in range(90)]), None, "90 rows share 3"),
        (table(["1.76986E+12"] * 90), None, "too coarse.*spreadsheet"),
        (table(["31/01/2026 14:05:09.250"]), None, "line 2: t is .* such as 2026-01-31"),
        ("person,t,x,y\nann,0,1,1\n,16,2,2\n,33,3,3\n", None, "line 3: person is empty"),
        ("person,t,x,y\n,0,1,1\n,16,2,2\nann,33,3,3\n", None, "line 2: person is empty"),
        ("t,x,y,buttons\n0,1,1,0\n16,2,2,-1\n", None, "line 3: buttons is '-1'"),
        ("0,1,1\n16,2,2\n", None, "no header row. Add a first line"),
        ("a,b,c\n1,2,3\n", None, "no header.*found 'a', 'b', 'c'.*--columns"),
        ("t,x,x,y\n1,2,3,4\n", None, "two columns are called 'x'"),
        (CLEAN, "person=who", "no column 'who'"),
        ("t,x,y\n", None, "too little data"),
        ("", None, "it is empty"),
        (b"PK\x03\x04\x14\x00\x00", None, "not text"),
    ],
)
def test_a_fault_is_named_with_its_file(read, content, columns, message):
    with pytest.raises(TraceError, match=r"trace\.csv: .*" + message):
        read(content, columns=columns)


def test_three_decimals_throughout_are_decimals(read):
    (trace,) = read("t;x;y\n0;1,250;1\n16;1,375;1\n")
    assert trace.xy[:, 0].tolist() == [1.25, 1.375]


@pytest.mark.parametrize("columns", ["z=a", "t=a,t=b", "t="])
def test_a_bad_columns_option_shows_how_to_write_it(read, columns):
    with pytest.raises(TraceError, match="t=Time,x=PosX"):
        read(CLEAN, columns=columns)


HEADERS = [
    "t,x,y,buttons,person",
    "client timestamp,button,state,x,y",
    "Timestamp,X,Y,Width,Height,Canvas width,Canvas height,Downsample factor,Rotation",
]
CELLS = st.sampled_from(["0", "16", "33", "-1", "1e7", "1e19", "1,5", "", "nan", '"', "Drag", "\r"])


@settings(max_examples=200)
@given(header=st.sampled_from(HEADERS), data=st.data())
def test_any_table_gives_sound_traces_or_a_trace_error(tmp_path_factory, header, data):
    cells = st.integers(-1, 200).map(str) | data.draw(st.sampled_from([st.nothing(), CELLS]))
    width = header.count(",") + 1
    rows = data.draw(st.lists(st.lists(cells, min_size=width, max_size=width), max_size=4))
    file = tmp_path_factory.getbasetemp() / "any.csv"
    file.write_text("\n".join([header, *map(",".join, rows)]))
    try:
        traces = read_traces([file], time_unit="ms")
    except TraceError:
        return
    for trace in traces:
        assert np.all(np.diff(trace.t) >= 0)
        assert np.all(np.abs(trace.xy) <= 1e7)
        assert len(trace.t) == len(trace.xy) == len(trace.buttons)


@pytest.mark.parametrize("name", ["Zoë\u00a0Li", "Zoë  Li ", "Zoe\u0308 Li", "\u200bZoë\u202fLi"])
def test_names_that_look_alike_are_one_person(read, name):
    (trace,) = read(f"person,t,x,y\nZoë Li,0,1,1\n{name},16,2,2\nZoë Li,33,3,3\n")
    assert (trace.person, len(trace.t)) == ("Zoë Li", 3)


def test_a_mistyped_name_does_not_lose_rows_in_silence(read):
    notices = []
    names = ["ann", "ann", "anm", "Ann", "Ann"]
    rows = "".join(f"{name},{16 * row},{row},0\n" for row, name in enumerate(names))
    read("person,t,x,y\n" + rows, notice=notices.append)
    assert "('anm'): it holds too little data" in notices[0]
    assert "'ann' and 'Ann' count as two people" in notices[1]
