"""Builds every module of cython_ext/ once for each vector instruction set.

`hpcevo.kernels` picks one set when it is imported. Two variables serve development:
HPCEVO_ISA builds only the sets that it lists (or `none`), and
HPCEVO_CHECKS=1 restores bounds checks and symbols.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

# The levels x86-64-v3 and v4, spelt out because many clusters have a GCC that is older than those names.
AVX2 = [f"-m{name}" for name in ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "popcnt")]
AVX512 = AVX2 + [f"-mavx512{name}" for name in ("f", "bw", "cd", "dq", "vl")]
# A compiler, or a site's wrapper around it, may assume a newer processor by default.
SSE2 = ["-march=x86-64", "-mfpmath=sse"]
INSTRUCTION_SETS = {
    "x86_64": {
        "avx512": [*SSE2, *AVX512, "-mprefer-vector-width=512"],
        "avx2": [*SSE2, *AVX2],
        "sse2": SSE2,
    },
    "aarch64": {"neon": []},
}.get(platform.machine(), {"generic": []})

JOBS = min(8, os.process_cpu_count())
CHECKS = os.environ.get("HPCEVO_CHECKS") == "1"
# Without contraction into fused multiply-adds, every instruction set gives the same bits.
# The order matters, since -fno-fast-math resets the two flags after it.
COMPILE_FLAGS = ["-O3", "-fopenmp", "-fwrapv", "-fno-fast-math", "-ffp-contract=off", "-fno-math-errno"]
COMPILE_FLAGS += ["-g"] if CHECKS else ["-g0", "-DNDEBUG"]
# Linking with fast maths adds code that makes the whole process flush tiny numbers to zero.
LINK_FLAGS = ["-O3", "-fopenmp", "-fno-fast-math", "-fno-unsafe-math-optimizations", "-Wl,--as-needed"]
# Intel's compilers use fast maths, fused multiply-adds and their own pow and log2 by default.
INTEL_FLAGS = ["-fp-model=precise", "-no-fma", "-no-intel-lib=libimf"]

# A site's flags for optimisation, the processor or code generation. -x and -ax are Intel's -march.
TUNING = re.compile(r"-[Ofm]|-a?x[A-Za-z]")
# Those among them that leave the arithmetic alone, and that a toolchain or a packager may need.
HARMLESS = re.compile(r"-f(PIC|pic|use-ld|sanitize|stack-|cf-protection|no-omit-frame|\w+-prefix-map)")
TAKES_A_WORD = {"-fp-model", "-mllvm", "-Xclang", "-Xlinker"}
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKS,
    "initializedcheck": CHECKS,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,
}


def without_tuning(command: list[str]) -> list[str]:
    """A compiler's command without the flags that could change a number or the instruction set."""
    kept = []
    words = iter(command)
    for word in words:
        option = [word, next(words)] if word in TAKES_A_WORD else [word]
        setting = option[-1] if word == "-Xclang" else word
        if HARMLESS.match(setting) or not TUNING.match(setting):
            kept += option
    return kept


def macros(compiler: list[str]) -> str:
    """What the compiler predefines. A wrapper such as `cc` or `mpicc` hides its name, and may add flags."""
    if not shutil.which(compiler[0]):
        raise SystemExit(f"there is no C compiler named {compiler[0]}; install one, or name yours in CC")
    command = [*compiler, *COMPILE_FLAGS, "-dM", "-E", "-x", "c", os.devnull]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout


def remove_stale_modules(package: Path) -> None:
    """Delete modules whose source has moved or gone, since one would hide a folder of the same name."""
    for module in list(package.glob("*/**/*.so")):
        _instruction_set, *folders, file = module.relative_to(package).parts
        if not Path("cython_ext", *folders, file.split(".")[0] + ".pyx").exists():
            module.unlink()


class BuildKernels(build_ext):
    """Builds the same arithmetic whatever CC, CFLAGS, CPPFLAGS, LDFLAGS and Python's own flags say.

    Their flags are removed, because a later flag cannot undo them all: -mavx2 outlasts any -march.
    """

    def build_extensions(self) -> None:
        remove_stale_modules(Path("hpcevo/kernels"))
        remove_stale_modules(Path(self.build_lib, "hpcevo/kernels"))
        compiler = without_tuning(self.compiler.compiler_so)
        linker = without_tuning(self.compiler.linker_so)
        defined = macros(compiler)
        # The kernels test for NaN and infinity, and no known answer shows that those tests are gone.
        if "__FINITE_MATH_ONLY__ 1" in defined:
            raise SystemExit(f"{compiler[0]} forces fast maths, which gives wrong numbers; try CC=gcc")
        vendor_flags = INTEL_FLAGS if re.search(r"__INTEL_(LLVM_)?COMPILER", defined) else []
        self.compiler.set_executables(compiler_so=compiler + vendor_flags, linker_so=linker + vendor_flags)
        super().build_extensions()


def translate() -> list[Extension]:
    """Turn cython_ext/ into C, seen through a link as the package that it becomes."""
    root = Path("build/cython")
    package = root / "hpcevo/kernels"
    if not package.exists():
        package.parent.mkdir(parents=True, exist_ok=True)
        package.symlink_to("../../../cython_ext")
    modules = [
        Extension(f"hpcevo.kernels.{path.parent.name}.{path.stem}", [str(path)])
        for path in sorted(package.glob("*/*.pyx"))
    ]
    return cythonize(
        modules, nthreads=JOBS, include_path=[str(root)], build_dir="build/c", compiler_directives=DIRECTIVES
    )


def variant(module: Extension, name: str, flags: list[str]) -> Extension:
    """The module for one instruction set, from its own copy of the C so that object files differ."""
    source = Path(module.sources[0])
    folder = source.parent.name
    copy = Path("build/c", name, folder, source.name)
    for directory in (copy.parent, Path("hpcevo/kernels", name, folder)):
        directory.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, copy)
    return Extension(
        f"hpcevo.kernels.{name}.{folder}.{source.stem}",
        [str(copy)],
        include_dirs=[numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=COMPILE_FLAGS + flags,
        extra_link_args=LINK_FLAGS,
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
        cmdclass={"build_ext": BuildKernels},
        options={"build_ext": {"parallel": JOBS}},
    )
