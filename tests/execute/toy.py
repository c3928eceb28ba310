"""An algorithm that costs nothing, and misbehaves on the seeds that TOY_FAULTS names, as in `3=raise,*=nap`.

Each run first notes its seed and process in the file TOY_JOURNAL.
"""

import ctypes
import os
import resource
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from hpcevo import Algorithm, Outcome


def segfault():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


def chatter():
    print("chatter")
    os.write(1, b"\0raw chatter\n")


def crash_and_leave_a_child():
    if not os.fork():
        os.closerange(0, 3)
        while Path(os.environ["TOY_JOURNAL"]).exists():
            time.sleep(0.05)
    os._exit(3)


def wait_for_go():
    while not Path("go").exists():
        time.sleep(0.02)


FAULTS = {
    "raise": lambda: 1 / 0,
    "sys-exit": sys.exit,
    "segfault": segfault,
    "oom": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "fork": crash_and_leave_a_child,
    "hang": lambda: time.sleep(600),
    "hog": lambda: ctypes.PyDLL(None).sleep(600),  # keeps the GIL
    "wait": wait_for_go,
    "nap": lambda: time.sleep(0.01),
    "print": chatter,
}


class Toy(Algorithm):
    name = "toy"
    slots = ("first", "second", "third")
    threaded = True

    @dataclass(frozen=True)
    class Parameters:
        size: int = 1
        generations: int = 1
        operators: tuple[str, ...] = ("a",)

    def run(self, streams, observer):
        seed = streams.seed
        if journal := os.environ.get("TOY_JOURNAL"):
            with Path(journal).open("a") as file:
                file.write(f"{seed} {os.getpid()} {os.getppid()}\n")
        faults = dict(pair.split("=") for pair in os.environ.get("TOY_FAULTS", "").split(",") if pair)
        fault = faults.get(str(seed), faults.get("*"))
        if fault in FAULTS:
            FAULTS[fault]()
        value = sum(streams[slot].random() for slot in self.slots)
        observer(1, value)
        evaluations = 2**70 if fault == "overflow" else self.parameters.size
        return Outcome(False, self.parameters.generations, evaluations, value, f"threads={self.threads}")


class Nosy(Toy):
    """Tells what its process has loaded."""

    def run(self, streams, observer):
        modules = " ".join(sorted({name.partition(".")[0] for name in sys.modules}))
        return Outcome(True, 1, len(list(Path("/proc/self/task").iterdir())), 0.0, modules)


class Unbuildable(Toy):
    def __init__(self, problem, parameters, threads):
        raise ValueError("no such luck")
