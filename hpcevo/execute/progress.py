"""Shows progress on standard error: a bar on a terminal, and a plain line at intervals in a log."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from hpcevo.core.durations import format_duration

_LAUNCHERS = ("mpiexec", "mpirun", "prterun", "orterun", "srun")


def _launcher_has_terminal() -> bool:
    """A rank writes into a pipe, so ask the launcher that started it, if that is on this host."""
    process = Path("/proc", str(os.getppid()))
    with suppress(OSError):
        for _ in range(2):  # MPICH puts a proxy in between
            if (process / "comm").read_text().startswith(_LAUNCHERS):
                piped = os.readlink("/proc/self/fd/2").startswith("pipe:")  # noqa: PTH115
                return piped and str((process / "fd/2").readlink()).startswith(("/dev/pts/", "/dev/tty"))
            process = Path("/proc", (process / "stat").read_text().rpartition(")")[2].split()[1])
    return False


def say(text: str) -> None:
    with suppress(OSError):  # a closed terminal or a full log must not cost a commit
        print(text, file=sys.stderr, flush=True)


class Progress:
    """Lines for a log."""

    def __init__(self, stored: int, total: int) -> None:
        self._stored = stored
        self._total = total
        self._started = time.monotonic()
        self._due = self._started + 5

    def _describe(self, done: int, failed: int) -> str:
        parts = [f"{self._stored + done:,}/{self._total:,} runs"]
        if failed:
            parts.append(f"{failed:,} failed")
        if done:
            rate = done / (time.monotonic() - self._started)
            left = (self._total - self._stored - done) / rate
            parts += [f"{rate:,.0f}/s" if rate >= 100 else f"{rate:.3g}/s", f"{format_duration(left)} left"]
        return ", ".join(parts)

    def _show(self, done: int, failed: int, elapsed: float) -> float:
        """Returns the seconds until the next time."""
        share = 100 * (self._stored + done) // self._total
        say(f"{format_duration(elapsed)}: {share}%, {self._describe(done, failed)}")
        return min(max(10, elapsed / 10), 300)

    def update(self, done: int, failed: int, left: int) -> None:
        """Take the counts of this launch. A plan may have asked for more runs since the last time."""
        self._total = self._stored + done + left
        if (now := time.monotonic()) >= self._due:
            self._due = now + self._show(done, failed, now - self._started)

    def announce(self, text: str) -> None:
        say(text)

    def close(self) -> None:
        pass


class Bar(Progress):
    def __init__(self, stored: int, total: int) -> None:
        from rich import console, progress

        super().__init__(stored, total)
        self._due = self._started
        self._bar = progress.Progress(
            progress.BarColumn(bar_width=24),
            progress.TaskProgressColumn(),
            "{task.description}",
            console=console.Console(stderr=True, force_terminal=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=total, completed=stored)
        self._bar.start()
        self._bar.console.show_cursor()  # or a kill would leave it hidden

    def _show(self, done: int, failed: int, elapsed: float) -> float:
        text = self._describe(done, failed)
        with suppress(OSError):
            self._bar.update(
                self._task, completed=self._stored + done, total=self._total, description=text, refresh=True
            )
        return 0.25

    def announce(self, text: str) -> None:
        with suppress(OSError):
            self._bar.console.print(text, markup=False, highlight=False)

    def close(self) -> None:
        with suppress(OSError):
            self._bar.stop()


def start_progress(stored: int, total: int) -> Progress:
    """For a sweep of `total` runs, of which `stored` were done before."""
    terminal = sys.stderr.isatty() or os.environ.get("TTY_COMPATIBLE") == "1" or _launcher_has_terminal()
    return (Bar if terminal and os.environ.get("TERM") != "dumb" else Progress)(stored, total)
