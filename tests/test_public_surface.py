"""What docs/library.md promises. Names may be added here, and never taken away."""

import inspect

import pytest
from typer.main import get_command

from foreslide import filters
from foreslide.app import asgi, client, slides, traces
from foreslide.app.cli import cli

FLAGS = {
    "serve": "host port path-prefix predict-only cache-mb log-format model predictor record token "
    "allow-unauthenticated allow-origin allow-host max-sample-rate max-tile-rate "
    "max-message-bytes max-path-points max-sessions max-idle-seconds "
    "tiles-only workers log-level token-file metrics-token metrics-token-file user-header "
    "trusted-proxy data read-only allow-link-target show-labels show-properties cache-dir "
    "cache-disk-mb copies-mb",
    "link": "slide folder hours token token-file",
    "train": "out model holdout refine seed columns time-unit",
    "evaluate": "model predictor baseline-from no-path seed json report errors strokes columns "
    "time-unit",
    "synthesize": "people seconds seed",
}


def test_the_python_names():
    assert set(filters.__all__) == {
        *("load_model", "Model", "ModelError", "Predictor", "Sample", "Displacement")
    }
    assert set(client.__all__) == {
        "connect",
        "Client",
        "View",
        "PredictionMessage",
        "ProtocolError",
    }
    assert set(asgi.__all__) == {"create_app"}
    assert set(slides.__all__) >= {"open_slide", "SlideReader", "SlideError"}
    assert set(traces.__all__) == {"read_traces", "Trace", "TraceError"}


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (filters.load_model, "path"),
        (filters.Model.predictor, "self name seed"),
        (filters.Model.save, "self path"),
        (filters.Sample, "t x y buttons path"),
        (filters.Displacement, "ms dx dy r90"),
        (client.connect, "service token"),
        (client.Client.configure, "self horizons stroke person tag"),
        (client.Client.predict, "self t x y buttons path gesture view"),
        (asgi.create_app, "paths options"),
        (traces.read_traces, "paths columns time_unit notice"),
    ],
)
def test_the_python_arguments(function, arguments):
    assert list(inspect.signature(function).parameters) == arguments.split()


@pytest.mark.parametrize("command", FLAGS)
def test_the_flags(command):
    parameters = get_command(cli).commands[command].params
    flags = {name[2:] for each in parameters for name in each.opts if name.startswith("--")}
    assert flags == set(FLAGS[command].split())
