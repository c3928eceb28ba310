from dataclasses import replace

import pytest

from hpcevo.core.errors import InputError
from hpcevo.core.manifest import GeneratorInfo
from hpcevo.store import Reader, Writer
from hpcevo.store.merge import merge
from tests.store.sweeps import block, contents, every_run, manifest, run, stored


def test_the_command_joins_seeds_and_cells(tmp_path, hpcevo):
    run(tmp_path / "a", manifest(seeds=4))
    run(tmp_path / "b", manifest(seeds=4, first_seed=2, vary=("sfc64", "minstd")), gather=False)
    before = contents(tmp_path / "a") | contents(tmp_path / "b")
    assert "holds 16 runs" in hpcevo("merge", "a", "b", "-o", "both").stderr
    assert stored(tmp_path / "both") == every_run(manifest(seeds=6)) + [(2, seed) for seed in range(2, 6)]
    assert contents(tmp_path / "a") | contents(tmp_path / "b") == before
    assert [path.name for path in (tmp_path / "both").iterdir()] == ["results.h5"]
    with Reader(tmp_path / "both") as reader:
        assert [launch.runs for launch in reader.launches] == [8, 12]
    assert run(tmp_path / "both", manifest(seeds=6, vary=("minstd", "sfc64"))) == 2


def test_the_output_may_be_a_source_and_a_repeat_adds_nothing(tmp_path):
    run(tmp_path / "a", manifest(seeds=3))
    run(tmp_path / "b", manifest(seeds=3, first_seed=3))
    for _ in range(2):
        assert merge([tmp_path / "a", tmp_path / "b"], tmp_path / "a") == 12
    assert stored(tmp_path / "a") == every_run(manifest(seeds=6))
    with Reader(tmp_path / "a") as reader:
        assert len(reader.launches) == 2


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_result_beats_a_failure(tmp_path, order):
    job = manifest()
    run(tmp_path / "a", job)
    with Writer(tmp_path / "b", job) as writer:
        writer.add(block(job, 1, range(6), failing="out of memory"))
    merge([tmp_path / name for name in order], tmp_path / "both")
    assert stored(tmp_path / "both") == every_run(job)


def test_different_parameters_conflict(tmp_path, hpcevo):
    run(tmp_path / "a", manifest())
    run(tmp_path / "b", manifest(first_seed=6, population=20))
    refusal = hpcevo("merge", "a", "b", "-o", "both", status=2)
    assert "parameters.population is 10 in a, and 20 in b" in refusal.stderr
    assert not (tmp_path / "both").exists()


@pytest.mark.parametrize(
    ("column", "reproducible", "conflict"),
    [("generations", True, True), ("cpu_seconds", True, False), ("generations", False, False)],
)
def test_different_records_of_one_run_conflict(tmp_path, column, reproducible, conflict):
    job = replace(manifest(vary=()), generators={"rand": GeneratorInfo("rand", 1, {}, reproducible)})
    run(tmp_path / "a", job)
    altered = block(job, 0, [1, 4, 5])
    altered[column][1] = 1000
    with Writer(tmp_path / "b", job) as writer:
        writer.add(altered)
    if conflict:
        with pytest.raises(InputError, match=r"seed 4: generations is \d+ in one, and 1000 in the other"):
            merge([tmp_path / "a", tmp_path / "b"], tmp_path / "both")
        assert not (tmp_path / "both").exists()
    else:
        merge([tmp_path / "a", tmp_path / "b"], tmp_path / "both")
        assert stored(tmp_path / "both") == every_run(job)
