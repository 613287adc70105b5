import os
import shutil
import sys
from pathlib import Path

import pytest


def require(name):
    """Find a program, or skip the test; in CI, fail it."""
    folders = [str(Path(sys.executable).parent), os.environ.get("PATH", ""), "/usr/sbin"]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    give_up = pytest.fail if os.environ.get("FORESLIDE_TEST_NO_SKIP") else pytest.skip
    return give_up(f"{name} is not installed")
