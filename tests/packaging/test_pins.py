import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]

# Other libraries load these when they find them.
LOADED_FOR_US = {"httptools", "openslide-bin", "uvloop"}
PINNED_BY_ANOTHER = {"llvmlite", "pydantic-core"}


def imported_modules():
    for file in [*ROOT.glob("app/**/*.py"), *ROOT.glob("filters/**/*.py")]:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


def test_the_dependencies_are_what_the_source_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = chain(project["dependencies"], *project["optional-dependencies"].values())
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    providers = packages_distributions()
    modules = set(imported_modules()) - sys.stdlib_module_names
    imported = {canonicalize_name(providers.get(module, [module])[0]) for module in modules}
    assert declared == (imported | LOADED_FOR_US) - PINNED_BY_ANOTHER


@pytest.mark.parametrize(
    "name",
    [
        "requirements.txt",
        "deploy/requirements-serve.txt",
        "requirements-dev.txt",
        "package-lock.json",
    ],
)
def test_pins_hold_no_download_address(name):
    assert not re.search(r'"resolved"|-url|find-links| @ ', (ROOT / name).read_text())
