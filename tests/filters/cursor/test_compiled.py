import os
import shutil
import subprocess
import sys
from pathlib import Path

import foreslide.filters

BUILD = """
from foreslide.filters.cursor.sir import compiled

compiled.precompiled_folder("generic").mkdir(parents=True)
"""
PRINT_WHAT_TRAINING_SEES = """
import contextlib, hashlib, os, sys

import numpy as np

from foreslide.filters import load_model
from foreslide.filters.cursor.sir import compiled
from foreslide.filters.cursor.sir.draws import Draws
from foreslide.filters.training.readout_examples import collect_examples
from foreslide.filters.cursor.sir.perception import Perception, perceive
from foreslide.filters.synthetic import synthetic_traces

assert compiled.cache_folder(perceive) == compiled.precompiled_folder("generic")
model = load_model()
draws = Draws(model.prior)
with compiled.cached_code_only() if sys.argv[1:] else contextlib.nullcontext():
    examples = collect_examples(
        synthetic_traces(4, 120),
        lambda seed: Perception(model.sir.cloud, draws, seed),
        np.random.default_rng(0),
        lambda *_: None,
    )
print(len(examples.inputs), hashlib.sha256(examples.inputs.tobytes()).hexdigest())
"""


def test_precompiled_code_loads_from_a_moved_read_only_install_and_agrees_to_the_bit(tmp_path):
    def run(install, *arguments):
        environment = os.environ | {"PYTHONPATH": str(install)}
        command = [sys.executable, "-c", *arguments]
        return subprocess.check_output(command, env=environment, cwd=install)

    built, moved = tmp_path / "built", tmp_path / "moved"
    source = Path(foreslide.filters.__file__).parent
    shutil.copytree(source, built / "foreslide/filters", ignore=shutil.ignore_patterns("*.nb?"))
    run(built, BUILD)
    first = run(built, PRINT_WHAT_TRAINING_SEES)
    assert int(first.split()[0]) > 10_000

    built.rename(moved)
    (folder,) = moved.glob("foreslide/filters/cursor/sir/precompiled/*")
    folder.chmod(0o555)
    assert run(moved, PRINT_WHAT_TRAINING_SEES, "with no compiling") == first
    folder.chmod(0o755)
