import os
from unittest import mock

from typer.testing import CliRunner

from benchmarks.harness.server import clean_environment
from foreslide.app.cli import cli


def settings_from(arguments, variables):
    """Give the settings that `foreslide serve` would run with."""
    with (
        mock.patch.dict(os.environ, clean_environment() | variables, clear=True),
        mock.patch("foreslide.app.service.processes.supervisor.run") as run,
    ):
        result = CliRunner().invoke(cli, ["serve", *arguments])
    assert result.exit_code == 0, result.output
    return run.call_args.args[0]
