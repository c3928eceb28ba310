"""Turns a job into its cells: problem × parameter setting × arrangement of generators."""

import dataclasses
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcevo.algorithms import describe_algorithm, find_algorithm
from hpcevo.algorithms.base import Algorithm
from hpcevo.algorithms.recording import record_columns
from hpcevo.algorithms.runner import CellWork, Runner, Work
from hpcevo.core.environment import clean_environment
from hpcevo.core.errors import InputError, within
from hpcevo.core.files import JobFiles
from hpcevo.core.manifest import Cell, GeneratorInfo, Manifest, ProblemInfo
from hpcevo.generators import Generator
from hpcevo.job import JobLike, JobSource, bundled_jobs, read_job
from hpcevo.job.arrangements import Arrangement, Arranger, most_arrangements
from hpcevo.job.overrides import Override
from hpcevo.job.schema import Job
from hpcevo.job.settings import count_settings, make_settings, read_axes
from hpcevo.problems import make_problems
from hpcevo.problems.base import Problem

if TYPE_CHECKING:
    from hpcevo.algorithms.stop_rules.cull_model import Model

MAX_CELLS = 20_000


@dataclass(frozen=True)
class Study:
    """A job with all that it names found, read and checked. Cells are numbered as in its own manifest."""

    job: Job
    algorithm: type[Algorithm]
    problems: dict[str, Problem]
    generators: dict[str, Generator]
    parameters: list[Any]
    """Each cell's, resolved."""
    manifest: Manifest
    files: JobFiles
    model: Model | None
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
        study = resolve(dataclasses.replace(source, name=stored.name, source=stored.job_source))
        return dataclasses.replace(study, default_output=Path(job))

    @property
    def seeds(self) -> range:
        return range(self.job.first_seed, self.job.first_seed + self.job.seeds)

    def work(self) -> Work:
        """What a worker needs to do any run."""
        cells = [
            CellWork(cell.problem, parameters, tuple(cell.generators.values()), tuple(cell.seeded))
            for cell, parameters in zip(self.manifest.cells, self.parameters, strict=True)
        ]
        return Work(self.algorithm, self.problems, self.generators, cells, self.job.trace, self.model)

    def runner(self, threads: int = 1) -> Runner:
        """Does runs in this process: `study.runner().run(cell, seed)`."""
        return Runner(self.work(), threads)


def _json_value(value: Any) -> Any:
    """The same in every process, which the text of a set or a function is not."""
    if isinstance(value, set | frozenset):
        return sorted(value)
    if callable(value):
        return getattr(value, "__qualname__", type(value).__qualname__)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _json_values(value: Any) -> Any:
    """A dataclass or mapping as it reads back from a manifest."""
    table = dataclasses.asdict(value) if dataclasses.is_dataclass(value) else dict(value)  # type: ignore[arg-type]
    return json.loads(json.dumps(table, default=_json_value))


def _check_size(problems: int, settings: int, arrangements: int) -> None:
    if problems * settings * arrangements > MAX_CELLS:
        raise InputError(
            f"{problems:,} problems × {settings:,} settings of [sweep] × {arrangements:,} arrangements of"
            f" [generators] exceed the limit of {MAX_CELLS:,} cells; split the job"
        )


def _read_problems(job: Job, algorithm: type[Algorithm], files: JobFiles) -> dict[str, Problem]:
    problems: dict[str, Problem] = {}
    for entry in job.problems:
        for problem in make_problems(entry, algorithm.problem_kind, files):
            if problems.setdefault(problem.label.casefold(), problem) is not problem:
                raise InputError(f"two problems have the label {problem.label!r}; give one its own `label`")
    return {problem.label: problem for problem in problems.values()}


def _distinct(problems: Mapping[str, Problem], notes: list[str]) -> dict[str, ProblemInfo]:
    """Their descriptions, without those that repeat an earlier one's content."""
    first: dict[str, str] = {}
    for label, problem in problems.items():
        if (earlier := first.setdefault(problem.fingerprint(), label)) != label:
            notes.append(f"The problem {label!r} equals {earlier!r}, and runs under that label.")
    return {
        label: ProblemInfo(
            fingerprint, p.maximize, _json_values(p.options), dict(p.symbols()), p.code, list(p.released)
        )
        for fingerprint, label in first.items()
        for p in [problems[label]]
    }


def _cells(
    job: Job,
    algorithm: type[Algorithm],
    problem: str,
    parameters: Any,
    arrangements: Sequence[Arrangement],
    generators: Mapping[str, Generator],
) -> Iterator[Cell]:
    """The cells of one problem at one setting, as yet without keys."""
    plain = _json_values(parameters)
    for row in arrangements:
        algorithm.check_generators(parameters, {slot: generators[name] for slot, name in row.labels.items()})
        seeds = [[job.first_seed, job.first_seed + job.seeds]]
        yield Cell("", problem, row.slot, row.generator, plain, row.labels, list(row.seeded), seeds)


def _measure(job: Job, algorithm: type[Algorithm]) -> str:
    measure = job.measure or algorithm.measure
    if measure == "generations" and (job.margin or 0) >= 1:
        raise InputError(f"margin: for generations it is a share below 1, such as 0.15, not {job.margin:g}")
    return measure


def _read_model(job: Job, files: JobFiles) -> Model | None:
    if job.cull is None:
        return None
    from hpcevo.algorithms.stop_rules.cull_model import read_model

    with within("cull"):
        return read_model(files.path(job.cull))


@clean_environment()
def resolve(source: JobSource) -> Study:
    """Find, read and check all that a job names. Writes nothing."""
    job, files = source.job, source.files
    with within("algorithm"):
        algorithm = find_algorithm(job.algorithm, files)
        described = describe_algorithm(algorithm, job.algorithm, files)
    measure = _measure(job, algorithm)
    axes = read_axes(job, algorithm.Parameters)
    _check_size(len(job.problems), count_settings(axes), most_arrangements(job.generators, algorithm.slots))
    with within("generators"):
        arranger = Arranger(job.generators, algorithm.slots, files)
        arrangements = arranger.arrangements()
    settings = make_settings(job, axes, algorithm.Parameters)
    with within("problems"):
        problems = _read_problems(job, algorithm, files)
    _check_size(len(problems), len(settings), len(arrangements))
    infos = _distinct(problems, arranger.notes)
    generators = arranger.generators
    cells: list[Cell] = []
    resolved: list[Any] = []
    for label in infos:
        seen: set[str] = set()
        for setting in settings:
            with within(f"parameters for {label}"):
                parameters = algorithm.resolve(problems[label], setting, files)
                made = list(_cells(job, algorithm, label, parameters, arrangements, generators))
            if (text := json.dumps(made[0].parameters, sort_keys=True)) not in seen:
                seen.add(text)
                cells += made
                resolved += [parameters] * len(made)
    model = _read_model(job, files)
    manifest = Manifest(
        name=source.name,
        job={key: value for key, value in _json_values(job).items() if value is not None},
        job_source=source.source,
        job_directory=str(files.directory),
        algorithm=described,
        problems=infos,
        generators={
            label: GeneratorInfo(
                g.name,
                g.revision,
                _json_values(g.options),
                g.reproducible,
                g.family.code,
                list(g.family.released),
            )
            for label, g in generators.items()
        },
        baseline=arranger.baseline,
        seeding=job.generators.seeding,
        axes=list(axes),
        columns=record_columns(algorithm, job.trace),
        cells=cells,
        measure=measure,
        margin=job.margin,
        cull=model.fingerprint if model else None,
    ).keyed()
    if model:
        with within("cull"):
            model.check(manifest)
    kept = {label: problems[label] for label in infos}
    output = Path("results", source.name)
    return Study(job, algorithm, kept, generators, resolved, manifest, files, model, arranger.notes, output)
