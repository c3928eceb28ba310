"""The compiled kernels. Importing this package points it at the build for this processor.

cython_ext/streams/stream.pyx is imported as hpcevo.kernels.streams.stream, and so on.
Every instruction set gives the same bits, so the choice is about speed alone. HPCEVO_ISA overrides it.
"""

import os
from pathlib import Path

from hpcevo.core.errors import choose, within
from hpcevo.kernels.arithmetic import check_known_answers

_AVX2 = {"avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe"}
# The processor flags that each build needs, fastest first.
_NEEDS = {
    "avx512": _AVX2 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "avx2": _AVX2,
    "sse2": set(),
    "neon": set(),
    "generic": set(),
}


def _available() -> list[str]:
    with Path("/proc/cpuinfo").open() as lines:
        flags = set(next((line for line in lines if line.startswith("flags")), "").split())
    built = [name for name in _NEEDS if any(Path(__path__[0], name).glob("*/*.so"))]
    return [name for name in built if _NEEDS[name] <= flags]


AVAILABLE = _available()
"""The instruction sets that are built and that this processor runs."""
if not AVAILABLE:
    raise ImportError("hpcevo's kernels are not built; run `make` in the checkout, or `pip install .`")

with within("HPCEVO_ISA"):
    INSTRUCTION_SET = choose(os.environ.get("HPCEVO_ISA", AVAILABLE[0]), AVAILABLE, "instruction set")
__path__.append(str(Path(__path__[0], INSTRUCTION_SET)))
check_known_answers()
