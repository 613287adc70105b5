from pathlib import Path

import pytest

from foreslide.app.traces import TraceError, files, read_traces

TABLE = "t,x,y\n0,1,1\n16,2,2\n"
SHARED = Path(__file__).parents[3] / "shared" / "traces"


def write(root, contents):
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


def test_folders_name_people_and_namesakes_stay_apart(tmp_path):
    write(tmp_path, dict.fromkeys(["b/ann/1.csv", "a/ann/2", "a/ann/1.csv", "a/bo/1.TSV"], TABLE))
    traces = read_traces([tmp_path, str(tmp_path / "a/bo/../bo/1.TSV")])
    assert [(trace.person, trace.name) for trace in traces] == [
        ("a/ann", "a/ann/1.csv"),
        ("a/ann", "a/ann/2"),
        ("bo", "bo/1.TSV"),
        ("b/ann", "b/ann/1.csv"),
    ]


def test_other_files_in_a_folder_are_passed_over_with_a_word(tmp_path):
    write(tmp_path, {"a.csv": TABLE, "README.txt": "Hello", "model.json": "{}", "._a.csv": "\0"})
    notices = []
    assert len(read_traces([tmp_path], notice=notices.append)) == 1
    assert len(notices) == 2
    assert "model.json" in notices[0]
    assert "README.txt" in notices[1]


def test_a_broken_trace_in_a_folder_is_not_passed_over(tmp_path):
    write(tmp_path, {"a.csv": TABLE, "b.csv": TABLE + "32,oops,3\n"})
    with pytest.raises(TraceError, match=r"b\.csv: line 4"):
        read_traces([tmp_path])


def test_finding_nothing_says_why(tmp_path):
    write(tmp_path, {"a.csv": "when,px,py\n0,1,1\n"})
    with pytest.raises(TraceError, match=r"no trace files.*'when'.*--columns"):
        read_traces([tmp_path])
    with pytest.raises(TraceError, match="missing: no such file"):
        read_traces([tmp_path / "missing"])


@pytest.mark.parametrize(
    ("count", "size", "message"),
    [(1, files.MAX_FILE_BYTES + 1, "256 MiB a file"), (9, files.MAX_FILE_BYTES, "2048 MiB in all")],
)
def test_input_over_a_limit_is_refused_unread(tmp_path, count, size, message):
    for index in range(count):
        with (tmp_path / f"{index}.csv").open("wb") as file:
            file.truncate(size)
    with pytest.raises(TraceError, match=message):
        read_traces([tmp_path])


@pytest.mark.parametrize(
    "folder", list(SHARED.glob("balabit/user12")) + list(SHARED.glob("*/*/user61"))
)
def test_the_public_sets_need_no_option(folder):
    for trace in read_traces([folder]):
        assert 50_000 < trace.t[-1] - trace.t[0] < 8 * 3_600_000
        assert trace.xy.max() < 4000
        assert 0 < trace.buttons.mean() < 0.6
