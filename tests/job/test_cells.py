from collections import Counter

import pytest

from hpcevo.core.errors import InputError
from hpcevo.generators.streams import Streams
from hpcevo.job import bundled_jobs
from hpcevo.job.study import Study
from tests.execute.toy import Toy


def study(**keys):
    return Study.load({"algorithm": Toy, "problems": ["sphere"], "seeds": 3} | keys)


def rows(**generators):
    cells = study(generators={"baseline": "rand"} | generators).manifest.cells
    return [(cell.slot, cell.generator, "".join(slot[0] for slot in cell.seeded)) for cell in cells]


@pytest.mark.parametrize("name", bundled_jobs())
def test_bundled_jobs_resolve_and_rebuild_from_their_manifests(name):
    first = Study.load(name)
    again = Study.load(first.manifest.job, directory=first.files.directory)
    assert again.manifest.cells == first.manifest.cells


def test_the_papers_grid_has_57_cells_a_problem():
    paper = Study.load("brandejsky-slots")
    assert list(Counter(cell.problem for cell in paper.manifest.cells).values()) == [57, 57, 57]
    assert len(paper.manifest.cells) * paper.job.seeds == 342_000


def test_the_baseline_alone_by_default():
    assert rows() == rows(seeding="varied") == [("baseline", "rand", "fst")]


def test_equal_cells_run_once():
    assert rows(
        vary=["RAND", "minstd"],
        slots=["Second", "first"],
        together=True,
        combinations=[
            {"first": "minstd", "second": "rand"},
            {"third": "randu", "first": "minstd"},
            {"first": "minstd", "second": "minstd", "third": "minstd"},
        ],
    ) == [
        ("baseline", "rand", "fst"),
        ("first", "minstd", "fst"),
        ("second", "minstd", "fst"),
        ("all", "minstd", "fst"),
        ("first+third", "minstd+randu", "fst"),
    ]


def test_together_alone():
    assert rows(vary=["minstd"], slots=[], together=True) == [
        ("baseline", "rand", "fst"),
        ("all", "minstd", "fst"),
    ]


def test_varied_seeding_gives_each_row_its_own_baseline():
    assert rows(vary=["minstd"], slots=["first", "third"], together=True, seeding="varied") == [
        ("first", "rand", "f"),
        ("first", "minstd", "f"),
        ("third", "rand", "t"),
        ("third", "minstd", "t"),
        ("all", "rand", "fst"),
        ("all", "minstd", "fst"),
    ]


def test_a_seeded_combination_brings_what_it_is_compared_with():
    assert rows(
        seeding="varied", combinations=[{"first": "minstd", "third": "randu", "seeded": "third"}]
    ) == [
        ("third", "rand", "t"),
        ("third+first", "rand+minstd", "t"),
        ("third", "randu", "t"),
        ("third+first", "randu+minstd", "t"),
    ]


def test_unseeded_slots_draw_the_same_in_every_run():
    varied = study(generators={"vary": ["minstd"], "slots": "first", "seeding": "varied"})
    generators = dict.fromkeys(Toy.slots, varied.generators["pcg64"])

    def first_draw(seed, slot):
        return Streams(generators, seed, Toy.slots)[slot].random()

    expected = first_draw(2, "first") + first_draw(0, "second") + first_draw(0, "third")
    assert varied.runner().run(0, 2)["best_fitness"] == expected


def test_a_combination_may_use_a_label_from_vary():
    slow = {"name": "lorenz-x", "stride": 10, "label": "slow"}
    found = rows(vary=[slow], slots="first", combinations=[{"first": "Slow", "second": "slow"}])
    assert found[-1] == ("first+second", "slow+slow", "fst")


def test_a_second_label_for_one_thing_is_pointed_out():
    twice = study(
        problems=["sphere", {"name": "sphere", "label": "ball"}],
        generators={"vary": [{"name": "pcg64", "label": "default"}]},
    )
    assert len(twice.manifest.cells) == 1
    assert ["'default' equals 'pcg64'" in twice.notes[0], "'ball' equals 'sphere'" in twice.notes[1]] == [
        True
    ] * 2


def test_axes_are_crossed_with_the_rest():
    swept = study(
        problems=["sphere", "ackley"],
        parameters={"generations": 9},
        sweep={"Size": [1, 2, 2], "operators": [["a"], ["a", "b"]]},
        generators={"vary": ["minstd"]},
    )
    assert swept.manifest.axes == ["size", "operators"]
    assert len(swept.manifest.cells) == 2 * 2 * 2 * 4
    assert swept.manifest.cells[-1].parameters == {"size": 2, "generations": 9, "operators": ["a", "b"]}
    assert swept.cells.work[-1].parameters == Toy.Parameters(2, 9, ("a", "b"))


def test_a_cells_key_follows_its_content_and_not_its_spelling():
    def key(**keys):
        return study(**keys).manifest.cells[0].key

    class Revised(Toy):
        revision = 2

    same = [
        {"seeds": 9},
        {"sweep": {"size": [1]}},
        {"generators": {"baseline": {"name": "PCG64", "label": "x"}}},
    ]
    assert {key(**keys) for keys in same} == {key()}
    different = [
        {},
        {"algorithm": Revised},
        {"parameters": {"size": 2}},
        {"problems": [{"name": "sphere", "dimensions": 2}]},
        {"generators": {"baseline": "lorenz-x"}},
        {"generators": {"baseline": {"name": "lorenz-x", "stride": 2}}},
        {"generators": {"vary": ["minstd"], "seeding": "varied"}},
    ]
    assert len({key(**keys) for keys in different}) == len(different)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"algorithm": "gpeas"}, "algorithm: unknown algorithm 'gpeas'; did you mean 'gpaes'"),
        ({"algorithm": dict}, "not a subclass"),
        ({"problems": ["sfere"]}, "problems: .*did you mean 'sphere'"),
        ({"problems": ["sphere", {"name": "ackley", "label": "Sphere"}]}, "two problems have the label"),
        ({"parameters": {"sise": 1}}, "parameters: unknown key 'sise'; did you mean 'size'"),
        ({"parameters": {"size": 1.5}}, "parameters: size: should be a valid integer"),
        ({"sweep": {"size": [1, "two"]}}, "sweep: size: should be a valid integer, not 'two'"),
        ({"sweep": {"size": []}}, "sweep: size: should be a list"),
        ({"sweep": {"size": [1]}, "parameters": {"size": 1}}, "size is given twice"),
        ({"sweep": {"size": range(10**5), "generations": range(10**5)}}, "limit of 20,000 cells"),
        ({"sweep": {"size": range(10**12)}}, "at most 1,000,000 entries"),
        ({"generators": {"vary": ["minstdd"]}}, "generators: vary: .*did you mean 'minstd"),
        ({"generators": {"slots": ["frist"]}}, "generators: slots: .*did you mean 'first'"),
        ({"generators": {"slots": [], "vary": "rand"}}, "generators: slots: the list is empty"),
        ({"generators": {"together": True}}, "together: it needs generators"),
        ({"generators": {"vary": ["lorenz-x", {"name": "lorenz-x", "stride": 2}]}}, "two generators have"),
        ({"generators": {"combinations": [{"frist": "rand"}]}}, "combinations: .*did you mean 'first'"),
        ({"generators": {"combinations": [{"first": 3}]}}, "first: a generator is a name or a table"),
        ({"generators": {"combinations": [{}]}}, "names no slot"),
        (
            {"generators": {"combinations": [{"first": "rand", "seeded": "first"}]}},
            'needs seeding = "varied"',
        ),
        ({"measure": "generations", "margin": 15}, "margin: .* such as 0.15"),
        ({"cull": "nowhere.txt"}, "cull: no such file"),
    ],
)
def test_bad_jobs_are_explained(keys, message):
    with pytest.raises(InputError, match=message):
        study(**keys)
