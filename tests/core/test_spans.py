import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hpcevo.core import spans

runs = st.sets(st.tuples(st.integers(0, 2), st.integers(0, 9) | st.integers(10**15, 10**15 + 2)))


def packed(keys):
    return spans.of_runs(*np.array(sorted(keys), np.int64).reshape(-1, 2).T)


@given(runs, runs)
def test_the_algebra_is_that_of_sets(a, b):
    np.testing.assert_equal(spans.union(packed(a), packed(b)), packed(a | b))
    np.testing.assert_equal(spans.difference(packed(a), packed(b)), packed(a - b))
    np.testing.assert_equal(spans.intersection(packed(a), packed(b)), packed(a & b))
    cells, seeds = np.array(sorted(b), np.int64).reshape(-1, 2).T
    assert spans.contains(packed(a), cells, seeds).tolist() == [key in a for key in sorted(b)]


@given(runs, st.integers(0, 3))
def test_the_runs_of_one_cell(a, cell):
    assert spans.count(packed(a)) == len(a)
    np.testing.assert_equal(spans.of_cell(packed(a), cell), packed({key for key in a if key[0] == cell}))
