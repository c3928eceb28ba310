"""Builds every module of cython_ext/ once for each vector instruction set.

`hpcevo.kernels` picks one set when it is imported. Two variables serve development:
HPCEVO_ISA builds only the sets that it lists (or `none`), and
HPCEVO_CHECKS=1 restores bounds checks and symbols.
"""

import os
import platform
import shutil
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# The levels x86-64-v3 and v4, spelt out because many clusters have a GCC that is older than those names.
AVX2 = [f"-m{name}" for name in ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "popcnt")]
AVX512 = AVX2 + [f"-mavx512{name}" for name in ("f", "bw", "cd", "dq", "vl")]
INSTRUCTION_SETS = {
    "x86_64": {
        "avx512": [*AVX512, "-mprefer-vector-width=512"],
        "avx2": AVX2,
        "sse2": [],
    },
    "aarch64": {"neon": []},
}.get(platform.machine(), {"generic": []})

JOBS = min(8, os.process_cpu_count())
CHECKS = os.environ.get("HPCEVO_CHECKS") == "1"
# Without contraction into fused multiply-adds, every instruction set gives the same bits.
FLAGS = ["-O3", "-fopenmp", "-ffp-contract=off", "-fno-math-errno", "-g" if CHECKS else "-g0"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKS,
    "initializedcheck": CHECKS,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,
}


def translate() -> list[Extension]:
    """Turn cython_ext/ into C, seen through a link as the package that it becomes."""
    root = Path("build/cython")
    package = root / "hpcevo/kernels"
    if not package.exists():
        package.parent.mkdir(parents=True, exist_ok=True)
        package.symlink_to("../../../cython_ext")
    modules = [
        Extension(f"hpcevo.kernels.{path.stem}", [str(path)]) for path in sorted(package.glob("*.pyx"))
    ]
    return cythonize(
        modules, nthreads=JOBS, include_path=[str(root)], build_dir="build/c", compiler_directives=DIRECTIVES
    )


def variant(module: Extension, name: str, flags: list[str]) -> Extension:
    """The module for one instruction set, from its own copy of the C so that object files differ."""
    source = Path(module.sources[0])
    copy = Path("build/c", name, source.name)
    for directory in (copy.parent, Path("hpcevo/kernels", name)):
        directory.mkdir(exist_ok=True)
    shutil.copy2(source, copy)
    return Extension(
        f"hpcevo.kernels.{name}.{source.stem}",
        [str(copy)],
        include_dirs=[numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=FLAGS + flags,
        extra_link_args=["-fopenmp"],
    )


def extensions() -> list[Extension]:
    wanted = (os.environ.get("HPCEVO_ISA") or ",".join(INSTRUCTION_SETS)).split(",")
    # pip and build first ask for metadata or an sdist, and neither needs the C.
    if wanted == ["none"] or {"egg_info", "dist_info", "sdist"}.intersection(sys.argv):
        return []
    if unknown := set(wanted).difference(INSTRUCTION_SETS):
        raise SystemExit(f"HPCEVO_ISA: {', '.join(unknown)} is not one of {', '.join(INSTRUCTION_SETS)}")
    return [variant(module, name, INSTRUCTION_SETS[name]) for module in translate() for name in wanted]


# Cython's child processes import this file too.
if __name__ == "__main__":
    setup(
        packages=[*find_packages(include=["hpcevo", "hpcevo.*"]), "hpcevo.jobs"],
        package_dir={"hpcevo.jobs": "jobs"},
        package_data={"": ["*.toml", "*.bnf", "*.html", "*.css", "*.jinja", "py.typed"]},
        include_package_data=False,
        ext_modules=extensions(),
        options={"build_ext": {"parallel": JOBS}},
    )
