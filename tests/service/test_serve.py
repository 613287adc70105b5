"""The command line, the settings behind it, and start-up."""

import os
import socket
import subprocess

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from typer.testing import CliRunner

from benchmarks.harness.server import FORESLIDE, clean_environment, serve, wait_until
from benchmarks.harness.slides import write_slide
from foreslide.app.cli import cli
from foreslide.app.service.settings import Settings
from foreslide.filters import load_model
from tests.support.settings import settings_from
from tests.support.sockets import ask, open_socket, sample


def test_a_bare_serve_is_on_loopback_and_records_nothing():
    settings = settings_from([], {})
    assert (settings.host, settings.paths, settings.record) == ("127.0.0.1", [], None)


def test_every_flag_is_also_a_variable():
    values = {
        "host": "::",
        "port": "81",
        "path_prefix": "/p",
        "cache_mb": "9",
        "log_format": "json",
        "model": "m.json",
        "predictor": "ewma",
        "record": "some folder",
        "token": "t",
        "allow_origin": "https://a.example",
        "allow_host": "a.example",
        "max_sample_rate": "1e300",
        "max_tile_rate": "3",
        "max_message_bytes": "999",
        "max_path_points": "0",
        "max_sessions": "2",
        "max_idle_seconds": "0.5",
        "predict_only": "true",
        "allow_unauthenticated": "true",
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]
    by_flag = settings_from([flag.removesuffix("=true") for flag in flags], {})
    variables = {f"FORESLIDE_{name.upper()}": value for name, value in values.items()}
    assert settings_from([], variables) == by_flag
    assert by_flag.model_dump(exclude_defaults=True).keys() == values.keys()


def test_variables_as_people_write_them():
    settings = settings_from(
        ["--port", "82"],
        {
            "FORESLIDE_PORT": "81",
            "FORESLIDE_PATHS": os.pathsep.join(
                ["my slides", "s3://b/p", "https://h:8443/a.svs", "more"]
            ),
            "FORESLIDE_ALLOW_ORIGIN": "https://A.example:443/, http://b.example:8080",
            "FORESLIDE_PATH_PREFIX": "viewer/",
            "FORESLIDE_TOKEN": "secret\n",
            "FORESLIDE_RECORD": "",
        },
    )
    assert (settings.port, settings.path_prefix, settings.record) == (82, "/viewer", None)
    assert settings.paths == ["my slides", "s3://b/p", "https://h:8443/a.svs", "more"]
    assert settings.allow_origin == ["https://a.example", "http://b.example:8080"]
    assert settings.token == "secret"
    assert "secret" not in repr(settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "0.0.0.0"], "--allow-unauthenticated"),
        (["--host", "slides.example.org"], "FORESLIDE_TOKEN"),
        (["--predictor", "oracle"], "--predictor: 'oracle' is none of sir, "),
        (["--max-sample-rate", "0"], "--max-sample-rate: Input should be greater than 0"),
        (["--max-sample-rate", "nan"], "--max-sample-rate"),
        (["--allow-origin", "portal.example.org"], "no origin such as https://"),
        (["--allow-host", "https://a.example"], "leave out the scheme"),
        (["--path-prefix", "/a/../b"], "no plain path"),
        (["--token", "my s3cret"], "--token: must be"),
        (["--predict-only", "slides"], "leave out the paths"),
        (["--predict-only", "--tiles-only"], "not both"),
        (["--user-header", "X-User"], "--trusted-proxy go together"),
        (["--user-header", "X-User", "--trusted-proxy", "proxy"], "--trusted-proxy: 'proxy'"),
        (["--token", "s3cret", "--metrics-token", "s3cret"], "must differ"),
        (["--token-file", "absent"], "--token-file: cannot read absent"),
    ],
)
def test_a_bad_option_is_explained(arguments, message, monkeypatch):
    monkeypatch.setattr(
        "foreslide.app.service.processes.supervisor.run", lambda *_: pytest.fail("it started")
    )
    result = CliRunner().invoke(cli, ["serve", *arguments])
    assert result.exit_code == 2
    assert message in result.output
    assert "s3cret" not in result.output


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        (b"s3cret", None),
        (b"\xef\xbb\xbfs3cret \r\n\r\n", None),
        ("s3cret".encode("utf-16"), "save it as UTF-8"),
        (b"\n", "must hold one line"),
        (b"s3cret\nmore", "must hold one line"),
    ],
)
def test_a_token_file_as_people_save_it(content, outcome, tmp_path):
    (tmp_path / "token").write_bytes(content)
    if outcome:
        with pytest.raises(ValidationError, match=outcome):
            Settings(token_file=tmp_path / "token")
    else:
        assert Settings(token_file=tmp_path / "token").token == "s3cret"


def test_an_empty_token_and_an_unknown_variable_do_not_pass_in_silence(monkeypatch):
    warnings = []
    run = "foreslide.app.service.processes.supervisor.run"
    monkeypatch.setattr(run, lambda _, given: warnings.extend(given))
    variables = {"FORESLIDE_TOKEN": "", "FORESLIDE_CASHE_MB": "9"}
    refused = CliRunner().invoke(cli, ["serve"], env=variables)
    assert (refused.exit_code, "FORESLIDE_TOKEN is empty" in refused.output) == (2, True)
    CliRunner().invoke(cli, ["serve", "--allow-unauthenticated"], env=variables)
    assert "FORESLIDE_TOKEN is empty" in warnings[0]
    assert "did you mean FORESLIDE_CACHE_MB?" in warnings[1]


@given(st.sampled_from(["allow_origin", "allow_host", "path_prefix"]), st.text("hts:/.*[] ;\r\né"))
def test_no_accepted_text_can_break_out_of_a_header(name, text):
    text = f"http://{text}" if name == "allow_origin" else text
    try:
        settings = Settings(**{name: text if name == "path_prefix" else [text]})
    except ValidationError:
        return
    assert not set("".join(getattr(settings, name))) & set(" ;\r\né")


@pytest.mark.parametrize("fault", ["model", "slide", "record", "port"])
def test_a_failed_start_names_its_cause_in_one_line(fault, tmp_path):
    broken = tmp_path / "broken.json"
    broken.write_text("{")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments, cause = {
            "model": (["--model", broken], "broken.json"),
            "slide": ([tmp_path / "absent.svs"], "absent.svs"),
            "record": (["--record", broken / "inside"], "--record: cannot write"),
            "port": (["--port", taken.getsockname()[1]], "--port"),
        }[fault]
        result = subprocess.run(
            [*FORESLIDE, "serve", "--port", "0", *map(str, arguments)],
            env=clean_environment(),
            capture_output=True,
            text=True,
            timeout=120,
        )
    (line,) = (line for line in result.stderr.splitlines() if " info " not in line)
    assert (result.returncode, cause in line) == (1, True)


def test_the_service_describes_itself(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as http:
        status = http.get("/v1/status").json()
        assert (status["predictor"], status["recording"], status["ready"]) == ("sir", False, True)
        assert status["model"] == {"name": "shipped", "version": load_model().fingerprint}
        assert server.metric("foreslide_model_info", **status["model"]) == 1
        start = server.wait_for_log(r"serving .*")[0]
        assert 'token="off" recording="off"' in start
        assert status["model"]["version"] in start
        assert status["limits"]["sample_rate"] == 1_000_000
        assert "SampleMessage" in http.get("/v1/predict/schema.json").json()["$defs"]
        assert {"/healthz", "/v1/slides"} < http.get("/openapi.json").json()["paths"].keys()
        script = http.get("/static/plugin/index.js")
        assert script.headers["content-type"].startswith("text/javascript")
        assert script.headers["cache-control"] == "no-cache"


def test_status_says_while_recording_fails_and_health_while_a_source_is_lost(tmp_path):
    slides, recordings = tmp_path / "slides", tmp_path / "recordings"
    slides.mkdir()
    write_slide(slides / "a.tiff")
    with (
        serve(slides, "--record", recordings, "--predictor", "still") as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=30) as http,
        open_socket(server) as session,
    ):

        def is_recording():
            ask(session, sample())
            return http.get("/v1/status").json()["recording"]

        recordings.rmdir()
        recordings.write_text("a file in the folder's place")
        wait_until(lambda: not is_recording())
        assert http.get("/v1/status").json()["recording_problem"]
        recordings.unlink()
        wait_until(is_recording)

        assert http.get("/healthz").json() == {"status": "ok"}
        slides.rename(tmp_path / "gone")
        wait_until(lambda: http.get("/v1/slides") and "degraded" in http.get("/healthz").text)


def test_metrics_follow_the_tile_cache(server):
    tile = f"{server.url}/v1/slides/synthetic/slide_files/9/0_0.jpeg"
    # One connection, and so one worker's cache.
    with httpx.Client(trust_env=False, timeout=30) as http:
        http.get(tile).raise_for_status()
        hits = server.metric("foreslide_tile_cache_hits_total")
        http.get(tile).raise_for_status()
    assert server.metric("foreslide_tile_cache_hits_total") == hits + 1
    assert server.metric("foreslide_tile_cache_bytes") > 0
