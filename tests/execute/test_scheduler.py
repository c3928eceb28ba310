from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from hpcevo.execute.cores import divide_cores, share_cores
from hpcevo.execute.scheduler import Scheduler


def drive(gaps, workers, cost, piece=10**9):
    """The batches in the order handed out, while the workers report in turn, `piece` runs at a time."""
    scheduler = Scheduler(gaps, workers)
    while scheduler.left:
        for worker in range(workers):
            yield from scheduler.feed(worker)
        for worker, held in enumerate(scheduler.held):
            if held:
                done = held[0]._replace(stop=min(held[0].stop, held[0].start + piece))
                scheduler.report(worker, done, done.runs * cost)


EDGES = st.lists(st.integers(0, 300), unique=True, max_size=6).map(sorted)


@given(st.lists(EDGES, max_size=4), st.integers(1, 5), st.sampled_from([0, 1e-4, 9]), st.integers(1, 50))
def test_every_missing_run_is_handed_out_once(edges, workers, cost, piece):
    gaps = [list(map(range, cell[::2], cell[1::2], strict=False)) for cell in edges]
    handed = [(b.cell, seed) for b in drive(gaps, workers, cost, piece) for seed in range(b.start, b.stop)]
    assert sorted(handed) == [(cell, seed) for cell, ranges in enumerate(gaps) for r in ranges for seed in r]


def test_cells_advance_together():
    reached = Counter()
    for batch in drive([[range(2000)]] * 20, 2, 0.01):
        reached[batch.cell] = batch.stop
        assert batch.stop - min(reached[cell] for cell in range(20)) <= 10


def test_batches_follow_run_time_and_shrink_at_the_end():
    sizes = [batch.stop - batch.start for batch in drive([[range(5000)]], 2, 0.001)]
    assert (sizes[0], sizes[-1]) == (1, 1)
    assert 99 <= max(sizes) <= 100


def test_a_batch_is_queued_behind_short_runs_only():
    for cost, batches in ((0.01, 2), (60, 1)):
        scheduler = Scheduler([[range(1000)]], 2)
        assert len(scheduler.feed(0)) == 1
        scheduler.report(0, scheduler.held[0][0], cost)
        assert len(scheduler.feed(0)) == batches


def test_returned_runs_get_their_places_again_and_postponed_ones_come_last():
    scheduler = Scheduler([[range(6)]], 1)
    scheduler.postpone([(0, 3), (0, 99)])
    scheduler.report(0, scheduler.feed(0)[0], 0.01)
    scheduler.take_back(0, scheduler.feed(0))
    scheduler.postpone([(0, 1)])
    order = []
    while scheduler.left:
        scheduler.feed(0)
        batch = scheduler.held[0][0]
        order += range(batch.start, batch.stop)
        scheduler.report(0, batch, 0.01)
    assert order == [2, 4, 5, 3, 1]


def test_a_huge_grid_is_never_listed():
    batches = drive([[range(10**9)]] * 10_000, 4, 1e-6)
    assert [next(batches).cell for _ in range(4)] == [0, 1, 2, 3]


def test_ranks_share_their_nodes_cores():
    every = set(range(8))
    assert share_cores([every]) == [8]
    assert share_cores([every] * 3) == [3, 3, 2]
    assert share_cores([{0}, {1}]) == [1, 1]
    assert share_cores([{0, 1, 2, 3}] * 2 + [{4, 5, 6, 7}]) == [2, 2, 4]
    assert share_cores([{0, 1}] * 3) == [1, 1, 1]
    assert share_cores([every] * 2, allowance=4) == [2, 2]


def test_threads_take_only_the_cores_that_runs_leave_over():
    assert divide_cores([8], 100, True) == [(8, 1)]
    assert divide_cores([8], 2, True) == [(2, 4)]
    assert divide_cores([8], 2, False) == divide_cores([8], 2, False, threads=4) == [(2, 1)]
    assert divide_cores([8], 100, True, threads=4) == [(2, 4)]
    assert divide_cores([8], 1, True, workers=1) == [(1, 1)]
    assert divide_cores([2], 100, True, workers=3, threads=3) == [(3, 3)]
    assert divide_cores([4, 4], 2, True) == [(1, 4), (1, 4)]
