import numpy as np
import pytest

from foreslide.filters import Sample
from foreslide.filters.cursor.sir import layout
from foreslide.filters.cursor.sir.perception import Perception


def test_a_press_is_remembered_where_it_happened_relative_to_the_heading(model, draws):
    def context(buttons):
        perception = Perception(model.sir.cloud, draws, 0)
        for tick, (x, y) in enumerate([(0, 150), (0, 0), (100, 0), (200, 0)]):
            perception.observe(Sample(100 * tick, x, y, buttons))
        return perception.inputs[layout.SUMMARY_SIZE :]

    change = context(1) - context(0)
    assert {layout.CONTEXT_TOPICS[slot] for slot in np.flatnonzero(change)} == {"button"}
    along, across = change[layout.ALONG : layout.ACROSS], change[layout.ACROSS : -1]
    (slot,) = np.flatnonzero(along)
    assert [along[slot], across[slot]] == pytest.approx(np.log1p(250 / 150) * np.array([-0.8, 0.6]))
