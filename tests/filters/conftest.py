import pytest

from foreslide.filters import load_model
from foreslide.filters.cursor.sir.draws import Draws
from foreslide.filters.synthetic import synthetic_traces


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture(scope="session")
def draws(model):
    return Draws(model.prior)


@pytest.fixture(scope="session")
def trace():
    return synthetic_traces(1, 60, seed=7)[0]
