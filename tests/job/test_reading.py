import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcevo.core.durations import format_duration, parse_duration
from hpcevo.core.errors import InputError
from hpcevo.job import bundled_jobs, read_job
from hpcevo.job.overrides import parse_value

TEXT = """algorithm = "gpaes"
problems = ["lorenz-x", { name = "lv", data = "lv.csv", target = "y" }]
seeds = 5

[parameters]
population = 50
"""


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/mine.toml").write_text(TEXT)
    return tmp_path / "jobs/mine.toml"


def test_a_file_gives_its_name_directory_and_defaults(path):
    source = read_job("jobs/mine.toml")
    assert (source.name, source.source, source.files.directory) == ("mine", str(path), path.parent)
    assert (source.job.first_seed, source.job.trace, source.job.generators.baseline) == (0, False, "pcg64")


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("seeds", "Seeds").replace("[para", "[Para")],
)
def test_a_file_as_people_save_it(path, saved):
    clean = read_job(path).job
    path.write_bytes(saved.encode())
    assert read_job(path).job == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("utf-16"), "not UTF-8"),
        (b"seeds = = 3", "not valid TOML.*line 1"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"seeds = " + b"9" * 5000, "not valid TOML"),
        (b"#" * 1_000_001, "limit of 1,000,000 bytes"),
        (b"", "'algorithm' is missing"),
    ],
    ids=range(6),
)
def test_unreadable_files(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_job(path)


def test_bundled_jobs_by_name_in_any_case():
    name = next(iter(bundled_jobs()))
    assert read_job(name.upper()).source == name
    with pytest.raises(InputError, match=f"did you mean '{name}'"):
        read_job(name + "x")
    with pytest.raises(InputError, match="no such job file: some/where"):
        read_job("some/where")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("50", 50),
        ("1e-7", 1e-7),
        ("True", True),
        ("rand", "rand"),
        ('"50"', "50"),
        ("5 # of them", "5 # of them"),
        ("mine:Mine", "mine:Mine"),
        ("pow(x, 2)", "pow(x, 2)"),
        ("'a,b'", "a,b"),
        ("[50, 100]", [50, 100]),
        ("rand,lorenz-x", ["rand", "lorenz-x"]),
        ("[[add, mul], ['sub']]", [["add", "mul"], ["sub"]]),
        (
            "[{name = lorenz-x, stride = 10, label = a b}]",
            [{"name": "lorenz-x", "stride": 10, "label": "a b"}],
        ),
        (
            "{formula = pow(x, 2) + y, ranges = {x = [0, 1]}}",
            {"formula": "pow(x, 2) + y", "ranges": {"x": [0, 1]}},
        ),
    ],
)
def test_values_need_no_quotes(text, value):
    assert parse_value(text) == value


@given(
    st.text("ab1.,=[]{}()\"' \\#\n-", max_size=12), st.sampled_from(["seeds", "problems.0", "sweep.a.b", ""])
)
def test_any_override_is_taken_or_explained(text, key):
    try:
        job = read_job({"algorithm": "a", "problems": ["b"], "seeds": 1}, [f"{key}={text}"]).job
    except InputError as error:
        assert str(error)
    else:
        assert job.algorithm == "a"


def test_overrides_reach_tables_and_entries(path):
    changes = [
        "Parameters.Population=7",
        "generators.vary=rand",
        "problems.lv.target=z",
        "problems.0.label=x",
    ]
    job = read_job(path, changes).job
    assert job.parameters == {"population": 7}
    assert job.generators.vary == ("rand",)
    assert job.problems == (
        {"name": "lorenz-x", "label": "x"},
        {"name": "lv", "data": "lv.csv", "target": "z"},
    )


def test_sweeping_a_parameter_stops_fixing_it_and_back(path):
    job = read_job(path, ["sweep.population=10,20"]).job
    assert (job.parameters, job.sweep) == ({}, {"population": [10, 20]})
    job = read_job(path, ["sweep.population=10,20", "parameters.population=5"]).job
    assert (job.parameters, job.sweep) == ({"population": 5}, {})


def test_a_file_named_in_an_override_is_looked_for_here_first(path, tmp_path):
    (tmp_path / "here.txt").touch()
    assert read_job(path, ["cull=here.txt"]).job.cull == str(tmp_path / "here.txt")
    assert read_job(path, ["cull=there.txt"]).job.cull == "there.txt"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed=3", "--set seed=3: unknown key 'seed'; did you mean 'seeds'"),
        ("seeds", "KEY=VALUE"),
        ("seeds=many", "seeds: should be a valid integer, not 'many'"),
        ("seeds=true", "seeds: should be a valid integer"),
        ("seeds=0", "seeds: should be greater than or equal to 1"),
        ("seeds=10_000_000_000", "seeds: should be less than or equal to 1000000000"),
        ("first_seed=-1", "first_seed: should be greater"),
        ("seeds.more=3", "seeds is not a table"),
        ("problems=[]", "problems: the list is empty"),
        ("problems=[a", "not a valid list"),
        ("problems.lw.target=z", "did you mean 'lv'"),
        ("generators=rand", "generators: should be a table"),
        ("generators.varies=rand", "generators: unknown key 'varies'; did you mean 'vary'"),
        ("generators.seeding=vary", "seeding: unknown value 'vary'; did you mean 'varied'"),
        ("margin=0", "margin: should be greater than 0"),
    ],
)
def test_bad_keys_and_values_are_named(path, override, message):
    with pytest.raises(InputError, match=message):
        read_job(path, [override])


def test_a_mapping_is_left_as_it_was_and_keeps_its_objects():
    first, second = (lambda x: 0), (lambda x: 1)
    mapping = {"algorithm": "ga", "problems": [{"function": first}, {"function": second}], "seeds": 1}
    source = read_job(mapping, [("sweep.population", range(2, 4))])
    assert "sweep" not in mapping
    assert source.job.sweep == {"population": [2, 3]}
    assert [source.files.load(entry["function"]) for entry in source.job.problems] == [first, second]


def test_durations():
    assert [parse_duration(text) for text in ("30s", "90M", "1.5h", "1h 30m")] == [30, 5400, 5400, 5400]
    assert [format_duration(seconds) for seconds in (1.26, 59.7, 3599.9)] == ["1.3s", "1m00s", "1h00m"]
    for text in ("90", "-1s", "0s", "soon", ""):
        with pytest.raises(InputError, match="duration"):
            parse_duration(text)
