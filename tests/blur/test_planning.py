import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["planning.test.js", "link.test.js"])
def test_in_node(name):
    command = ["node", "--test", Path(__file__).with_name(name)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout
