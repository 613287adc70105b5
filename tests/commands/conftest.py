import re
import shlex
from contextlib import chdir
from pathlib import Path

import pytest
from typer.testing import CliRunner

from foreslide.app.cli import cli

MANUAL = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def example():
    """Give the block of docs/training.md that is marked with a name."""
    return lambda name: re.search(f"tested: {name} -->\n```\\w+\n(.*?)```", MANUAL, re.S)[1]


@pytest.fixture(scope="session")
def run():
    def run(command, folder, status=0):
        with chdir(folder):
            arguments = shlex.split(command.removeprefix("foreslide "))
            result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def folder(tmp_path, run):
    """A working folder with a few seconds of two people's traces in `synthetic`."""
    run("synthesize synthetic --people 2 --seconds 6", tmp_path)
    return tmp_path
