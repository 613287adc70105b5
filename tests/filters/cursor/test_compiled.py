import os
import subprocess
import sys

PRINT_WHAT_TRAINING_SEES = """
import hashlib

import numpy as np

from foreslide.filters import load_model
from foreslide.filters.cursor.sir.draws import Draws
from foreslide.filters.training.readout_examples import collect_examples
from foreslide.filters.cursor.sir.perception import Perception
from foreslide.filters.synthetic import synthetic_traces

model = load_model()
draws = Draws(model.prior)
examples = collect_examples(
    synthetic_traces(4, 120),
    lambda seed: Perception(model.sir.cloud, draws, seed),
    np.random.default_rng(0),
    lambda *_: None,
)
print(len(examples.inputs), hashlib.sha256(examples.inputs.tobytes()).hexdigest())
"""


def test_the_run_that_compiles_and_the_runs_after_it_agree_to_the_bit(tmp_path):
    command = [sys.executable, "-c", PRINT_WHAT_TRAINING_SEES]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first = subprocess.check_output(command, env=environment)
    assert int(first.split()[0]) > 10_000
    assert any(tmp_path.rglob("*.nbc")), "the second run must load what the first compiled"
    assert subprocess.check_output(command, env=environment) == first
