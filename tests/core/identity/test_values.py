"""What counts as the same code, for functions and classes that lie in a script."""

import itertools
import runpy

import pandas as pd
import pytest

from hpcevo.core.identity.identify import identify, trial_calls
from hpcevo.core.identity.pinning import PinnedCode
from hpcevo.core.identity.syntax import source_digest
from hpcevo.core.manifest import json_values

HEAD = """
import collections, dataclasses, enum, functools, logging, re, threading, types
import numpy as np
"""
BOWL = """
class Bowl:
    def __init__(self, floor): self.floor = floor
    def __call__(self, x): return self.floor
    def at(self, x): return self.floor
"""
CASES = {
    "dict": "C = {'a': [N]}\nf = lambda x: C['a']",
    "set": "C = {'a', 'b', N}\nf = lambda x: C",
    "array": "C = np.zeros((50, 50)); C[20, 20] = N\nf = lambda x: C",
    "array's shape": "C = np.zeros(4).reshape(N, -1)\nf = lambda x: C",
    "frame": "import pandas\nC = pandas.DataFrame({'a': [N], 'b': ['x']})\nf = lambda x: C",
    "namespace": "C = types.SimpleNamespace(a=N)\nf = lambda x: C.a",
    "named tuple": "C = collections.namedtuple('C', 'a')(N)\nf = lambda x: C.a",
    "dataclass": "@dataclasses.dataclass(slots=True)\nclass C:\n    a: int\nc = C(N)\nf = lambda x: c.a",
    "enum": "class C(enum.Enum):\n    A = N\nf = lambda x: C.A.value",
    "pattern": "C = re.compile('N')\nf = lambda x: C",
    "cycle": "C = [N]; C.append(C)\nf = lambda x: C",
    "callable": BOWL + "f = Bowl(N)",
    "method": BOWL + "f = Bowl(N).at",
    "property": "class C:\n    @property\n    def a(self): return N\nf = C()",
    "private method": "class f:\n    @functools.wraps(abs)\n    def _g(self): return N",
    "borrowed method": "def g(self): return N\nclass f:\n    __call__ = g",
    "base class": "class B:\n    def __call__(self): return N\nclass C(B): pass\nf = C()",
    "class attribute": "class f:\n    steps = [N]",
    "partial": "f = functools.partial(lambda x, a: a, a=[N])",
    "cached": "@functools.cache\ndef g(): return N\ng()\nf = lambda x: g()",
    "vectorized": "f = np.vectorize(lambda x: N)",
    "default": "n = N\ndef f(x, *, a=n): return a",
    "closure": "f = (lambda a: lambda x: a)({'a': N})",
    "one of two lambdas": "f = [lambda x: x + 1, lambda x: x - 1][N - 1]",
    "comprehension": "C = [N]\ndef f(x): return sum(C[0] for _ in x)",
    "library function": "g = [np.sin, np.cos][N - 1]\nf = lambda x: g(x)",
    "no source": "exec('def f(x): return x + N')",
}


@pytest.fixture
def script(tmp_path):
    numbers = itertools.count()

    def run(text):
        path = tmp_path / f"script{next(numbers)}.py"
        path.write_text(HEAD + text + "\n")
        return runpy.run_path(str(path), run_name="__main__")["f"]

    return run


def parts(function):
    return identify([function], PinnedCode())


@pytest.mark.parametrize("text", CASES.values(), ids=CASES)
def test_any_change_that_a_function_can_reach_counts(script, text):
    one, two = (text.replace("N", n).replace(f"Simple{n}amespace", "SimpleNamespace") for n in "12")
    assert parts(script(one)) == parts(script("# Moved down.\n\n" + one)) != parts(script(two))


def test_what_it_cannot_reach_and_what_has_no_lasting_state_do_not_count(script):
    text = """
seeds = {}
LOCK, LOG, NOISE = threading.Lock(), logging.getLogger("f"), np.random.default_rng()
def f(x):
    with LOCK:
        LOG.info(x.seeds)
    return NOISE.random()
"""
    assert parts(script(text.format(3))) == parts(script(text.format(6)))


def test_trial_calls_leave_the_identity_and_the_users_own_calls_do_not(script):
    function = script("CALLS = []\ndef f(x): CALLS.append(x)")
    before = parts(function)
    for _ in range(2):
        with trial_calls([function]):
            function(1)
        assert parts(function) == before
    function(1)
    assert parts(function) != before


def test_a_script_that_is_edited_as_it_runs_is_not_taken_for_the_new_text(script, tmp_path):
    old = script("def f(x): return x + 1")
    (tmp_path / "script0.py").write_text(HEAD + "def f(x): return x - 100\n")
    assert parts(old) != parts(script("def f(x): return x - 100"))


def test_digests_are_those_of_other_python_versions(script):
    """Python 3.15 gives these too."""
    text = "import os\nclass f:\n    k = {1.5: 'é'}\n    def g(self, a=(1,)): return f'{a!r:>{os.sep}}', [*a]"
    assert source_digest(text.encode()) == "1deec249c0cdc1bd"
    assert list(parts(script(text)).values()) == ["cb81c752372a6405", "4c722cf4e924a4bb"]


def test_data_that_resolve_puts_into_parameters_counts_in_full():
    frames = [pd.DataFrame({"a": [0] * 100 + [middle] + [0] * 100}) for middle in (1, 1, 2)]
    first, same, other = (json_values({"data": frame}) for frame in frames)
    assert first == same != other
