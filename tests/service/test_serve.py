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

from benchmarks.harness.server import FORESLIDE, clean_environment
from foreslide.app.cli import cli
from foreslide.app.service.settings import Settings
from tests.support.settings import settings_from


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
        assert status["limits"]["sample_rate"] == 1_000_000
        assert "SampleMessage" in http.get("/v1/predict/schema.json").json()["$defs"]
        assert {"/healthz", "/v1/slides"} < http.get("/openapi.json").json()["paths"].keys()
        script = http.get("/static/plugin/index.js")
        assert script.headers["content-type"].startswith("text/javascript")
        assert script.headers["cache-control"] == "no-cache"


def test_metrics_follow_the_tile_cache(server):
    tile = f"{server.url}/v1/slides/synthetic/slide_files/9/0_0.jpeg"
    httpx.get(tile, trust_env=False, timeout=30).raise_for_status()
    hits = server.metric("foreslide_tile_cache_hits_total")
    httpx.get(tile, trust_env=False, timeout=30).raise_for_status()
    assert server.metric("foreslide_tile_cache_hits_total") == hits + 1
    assert server.metric("foreslide_tile_cache_bytes") > 0
