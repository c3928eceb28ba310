import pickle
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hpcevo.core.record import Column
from hpcevo.store import Block
from tests.store.sweeps import block, manifest, record

JOB = manifest()


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 5), st.booleans()), min_size=1))
def test_settling_keeps_a_result_or_else_the_latest_failure(arrivals):
    blocks, expected = [], {}
    for number, (cell, seed, fails) in enumerate(arrivals):
        blocks.append(block(JOB, cell, [seed], fails and f"failure {number}"))
        if not fails or expected.get((cell, seed), {"status": "failed"})["status"] == "failed":
            expected[cell, seed] = blocks[-1].record(0)
    settled = Block.join(blocks).settled()
    np.testing.assert_equal(
        list(map(settled.record, range(len(settled)))), [expected[k] for k in sorted(expected)]
    )


def test_records_survive_the_trip_from_a_worker():
    sent = pickle.loads(pickle.dumps(block(JOB, 1, range(20))))
    for seed in range(20):
        np.testing.assert_equal(sent.record(seed), {"cell": 1, "seed": seed, **record(JOB.cells[1], seed)})


def test_a_ragged_column_may_hold_text():
    records = [{"status": "limit", "words": np.array(words, "str")} for words in (["a", "bé"], [], ["c"])]
    made = Block.from_records({"words": Column("str", ragged=True)}, 0, range(3), records)
    assert [list(words) for words in made["words"]] == [["a", "bé"], [], ["c"]]


def test_workers_make_blocks_without_h5py():
    code = (
        "import sys; from hpcevo.store import Block; print({'h5py', 'pyarrow', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
