"""Generators

CPU time for one stream. Ours make uniforms through the Python interface, 8,192 at a time. The peers, built
with `g++ -O3`, only add up native values, and their sums must equal ours.
"""

import subprocess
from functools import partial
from pathlib import Path

from hpcevo.core.files import JobFiles
from hpcevo.generators import make_generator
from tests.benchmarks.harness import Row, compile_peer, side_by_side

SEED, BLOCK, BLOCKS = 20_231, 8192, 256
PEERS = [
    ("rand", "rand", "glibc `rand`"),
    ("rand", "random_r", "glibc `random_r`"),
    ("minstd0", "minstd_rand0", "libstdc++"),
    ("minstd", "minstd_rand", "libstdc++"),
    ("ranlux24", "ranlux24", "libstdc++"),
]


def draw(bank):
    for _ in range(BLOCKS):
        bank.uniforms(BLOCK)


def measure(scratch):
    program, count = compile_peer("library_generators.cpp", scratch), BLOCK * BLOCKS
    for name, function, peer_name in PEERS:
        generator = make_generator(name, JobFiles(Path()))
        ours = peer = float("inf")
        for _ in range(3):
            cost, total = subprocess.check_output([program, function, str(SEED), str(count)]).split()
            peer = min(peer, float(cost))
            ours = min(ours, *side_by_side(partial(draw, generator.reference(SEED)), repeats=1))
        assert int(total) == generator.natives(generator.reference(SEED), count).sum()
        yield Row("bulk draws", f"`{name}`", "ns a draw", 1e9 * ours / count, peer_name, peer, 2)
