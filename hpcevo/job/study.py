"""Finds, reads and checks all that a job names, and makes its plan."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hpcevo.algorithms.runner import Runner, Work
from hpcevo.algorithms.stop_rules import StopRule
from hpcevo.core.environment import clean_environment
from hpcevo.core.errors import InputError, within
from hpcevo.core.files import JobFiles
from hpcevo.core.manifest import GeneratorInfo, Manifest, ProblemInfo, json_values
from hpcevo.core.measures import ANYTIME, DOMINANCE, find_measure
from hpcevo.core.spans import with_seeds
from hpcevo.generators import Generator
from hpcevo.job import JobLike, JobSource, bundled_jobs, read_job
from hpcevo.job.algorithms import JobAlgorithm, joint_columns, read_algorithms
from hpcevo.job.arrangements import Arranger, most_arrangements
from hpcevo.job.cells import MAX_CELLS, CellMaker
from hpcevo.job.overrides import Override
from hpcevo.job.schema import Job
from hpcevo.plans import Plan, Wanted
from hpcevo.plans.grid import Grid, Levels
from hpcevo.problems import make_problems
from hpcevo.problems.base import Problem


@dataclass(frozen=True)
class Study:
    """A job that is ready to run."""

    job: Job
    algorithms: dict[str, JobAlgorithm]
    problems: dict[str, Problem]
    generators: dict[str, Generator]
    files: JobFiles
    plan: Plan
    cells: CellMaker
    first_wanted: list[tuple[Wanted, int]]
    """What the plan asks for at the start, each with the number of its cell."""
    manifest: Manifest
    """With the cells and seeds of `first_wanted`."""
    stop_rule: StopRule | None
    notes: list[str]
    """What the user should be told about it."""
    default_output: Path

    @classmethod
    def load(cls, job: JobLike, overrides: Sequence[Override] = (), directory: Path | None = None) -> Study:
        """From a path, a bundled name or a mapping (see `hpcevo.job.read_job`), or a sweep's directory."""
        if isinstance(job, Mapping) or str(job) in bundled_jobs() or not os.path.isdir(job):  # noqa: PTH112
            return resolve(read_job(job, overrides, directory))
        from hpcevo.store.reader import Reader

        with Reader(job, verify=False) as reader:
            stored = reader.manifest
        source = read_job(stored.job, overrides, directory or Path(stored.job_directory))
        study = resolve(replace(source, name=stored.name, source=stored.job_source))
        return replace(study, default_output=Path(job))

    def work(self) -> Work:
        """What a worker needs to do any run of the cells so far."""
        classes = {label: algorithm.cls for label, algorithm in self.algorithms.items()}
        cells = dict(enumerate(self.cells.work))
        return Work(classes, self.problems, self.generators, cells, self.job.trace, self.stop_rule)

    def runner(self, threads: int = 1) -> Runner:
        """Does runs in this process: `study.runner().run(cell, seed)`."""
        return Runner(self.work(), threads)


def _check_size(problems: int, sizes: Sequence[tuple[int, int]]) -> None:
    """`sizes` has each algorithm's number of settings and of arrangements."""
    if problems * sum(settings * arrangements for settings, arrangements in sizes) > MAX_CELLS:
        settings, arrangements = map(max, zip(*sizes, strict=True))
        algorithms = f"{len(sizes):,} algorithms × " if len(sizes) > 1 else ""
        raise InputError(
            f"{algorithms}{problems:,} problems × {settings:,} settings of [sweep] × {arrangements:,}"
            f" arrangements of [generators] exceed the limit of {MAX_CELLS:,} cells; split the job"
        )


def _read_problems(job: Job, kind: str, files: JobFiles) -> dict[str, Problem]:
    problems: dict[str, Problem] = {}
    for entry in job.problems:
        for problem in make_problems(entry, kind, files):
            if problems.setdefault(problem.label.casefold(), problem) is not problem:
                raise InputError(f"two problems have the label {problem.label!r}; give one its own `label`")
    return {problem.label: problem for problem in problems.values()}


def _describe_problems(problems: Mapping[str, Problem], notes: list[str]) -> dict[str, ProblemInfo]:
    """Without those that repeat an earlier one's content."""
    first: dict[str, str] = {}
    infos = {}
    for label, problem in problems.items():
        fingerprint = problem.fingerprint()
        if (earlier := first.setdefault(fingerprint, label)) != label:
            notes.append(f"The problem {label!r} equals {earlier!r}, and runs under that label.")
            continue
        options, symbols = json_values(problem.options), dict(problem.symbols())
        infos[label] = ProblemInfo(
            fingerprint,
            problem.maximize,
            options,
            symbols,
            problem.code,
            list(problem.released),
            problem.optimum,
        )
    return infos


def _describe_generator(generator: Generator) -> GeneratorInfo:
    family, options = generator.family, json_values(generator.options)
    return GeneratorInfo(
        generator.name, family.revision, options, family.reproducible, family.code, list(family.released)
    )


def _measure(job: Job, algorithms: Mapping[str, JobAlgorithm]) -> str:
    """The job's, or else the one that all its algorithms name, or else dominance."""
    classes = [algorithm.cls for algorithm in algorithms.values()]
    if job.margin is None:
        preferred, otherwise = {cls.measure or DOMINANCE for cls in classes}, DOMINANCE
    else:
        preferred, otherwise = {cls.measure or cls.margin_measure for cls in classes}, "best_fitness"
    with within("measure"):
        name = job.measure or (preferred.pop() if len(preferred) == 1 else otherwise)
        measure = find_measure(name, joint_columns(algorithms, trace=False))
    margin = job.margin or 0
    if measure in ("generations", "evaluations") and margin >= 1:
        raise InputError(f"margin: for {measure} it is a share below 1, such as 0.15, not {margin:g}")
    if measure == DOMINANCE and margin >= 0.5:
        raise InputError(f"margin: for dominance it is a distance from 0.5, such as 0.06, not {margin:g}")
    return measure


def _with_stop_rule(study: Study) -> Study:
    if study.job.cull is None:
        return study
    from hpcevo.algorithms.stop_rules.cull_model import read_model

    with within("cull"):
        model = read_model(study.files.path(study.job.cull))
        model.check(study.manifest)
    return replace(study, stop_rule=model, manifest=replace(study.manifest, cull=model.fingerprint))


def make_plan(job: Job, levels: Mapping[str, Levels], problems: Sequence[str]) -> Plan:
    return Grid(levels, problems, job.seed_range())


@clean_environment()
def resolve(source: JobSource) -> Study:
    """Writes nothing. Whatever is quick to check is checked before any data is read."""
    job, files, notes = source.job, source.files, list[str]()
    algorithms = read_algorithms(job, files, notes)
    measure = _measure(job, algorithms)
    if measure == ANYTIME:
        job = replace(job, trace=True)
    slots = {label: algorithm.cls.slots for label, algorithm in algorithms.items()}
    bounds = [
        (one.count_settings(), most_arrangements(job.generators, one.cls.slots))
        for one in algorithms.values()
    ]
    _check_size(len(job.problems), bounds)
    with within("generators"):
        arranger = Arranger(job.generators, list(slots.values()), files, notes)
        arrangements = {label: arranger.arrangements(own) for label, own in slots.items()}
    levels = {label: Levels(one.settings(), arrangements[label]) for label, one in algorithms.items()}
    with within("problems"):
        problems = _read_problems(job, next(iter(algorithms.values())).cls.problem_kind, files)
    _check_size(len(problems), [(len(own.settings), len(own.arrangements)) for own in levels.values()])
    manifest = Manifest(
        name=source.name,
        job={key: value for key, value in json_values(job).items() if value is not None},
        job_source=source.source,
        job_directory=str(files.directory),
        algorithms={label: algorithm.described(job.trace) for label, algorithm in algorithms.items()},
        problems=_describe_problems(problems, notes),
        generators={label: _describe_generator(one) for label, one in arranger.generators.items()},
        baseline=arranger.baseline,
        seeding=job.generators.seeding,
        axes=list(dict.fromkeys(axis for algorithm in algorithms.values() for axis in algorithm.axes)),
        columns=joint_columns(algorithms, job.trace),
        cells=[],
        measure=measure,
        margin=job.margin,
        cull=None,
    )
    problems = {label: problems[label] for label in manifest.problems}
    plan = make_plan(job, levels, list(problems))
    cells = CellMaker(manifest, algorithms, problems, arranger.generators, files)
    first_wanted = []
    for wanted in plan.ask():
        number, cell = cells.add(wanted)
        first_wanted.append((wanted, number))
        if number == len(manifest.cells):
            manifest.cells.append(cell)
        elif cell.seeds != manifest.cells[number].seeds:
            manifest.cells[number] = with_seeds(manifest.cells[number], cell)
    parts = (algorithms, problems, arranger.generators, files, plan, cells, first_wanted, manifest)
    return _with_stop_rule(Study(job, *parts, None, notes, Path("results", source.name)))
