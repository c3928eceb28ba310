"""`hpcevo status`"""

import json
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from hpcevo.store.status import Status


def _lines(status: Status, directory: Path, submitted: bool) -> list[tuple[str, str]]:
    from hpcevo.core.durations import format_duration

    stored = sum(status.counts.values())
    kinds = ", ".join(
        f"{count:,} {name}" for name, count in status.counts.items() if count or name == "failed"
    )
    lines = [
        ("state", f"running as {status.writer}" if status.writer else status.state),
        ("progress", f"{stored:,} of {status.asked:,} runs ({100 * stored // status.asked}%)"),
        ("runs", kinds),
    ]
    if status.rate:
        rate = f"{status.rate:,.0f}" if status.rate >= 100 else f"{status.rate:.3g}"
        lines.append(("rate", f"{rate} runs/s in the latest launch that finished any"))
    if status.seconds_left:
        lines.append(("time left", f"about {format_duration(status.seconds_left)} at that rate"))
    lines.append(("last commit", f"{format_duration(status.seconds_since_commit)} ago"))
    lines += [("failure", failure) for failure in status.failures]
    lines += [("damaged", path) for path in status.damaged]
    if not (status.writer or status.gathered or status.damaged):
        lines.append(("results.h5", "is not up to date until the sweep is resumed; do not copy it alone"))
    if not submitted and (status.state == "stopped" or (status.counts["failed"] and not status.writer)):
        lines.append(("to resume", f"hpcevo run {shlex.quote(str(directory))}"))
    elif status.state == "incomplete":
        lines.append(
            ("note", "the latest launch finished; to fill the gaps, run the jobs that asked for them")
        )
    return lines


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The sweep's directory.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
) -> None:
    """Show a sweep's progress, rate, time left, failures and Slurm state. Safe while it runs."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # starting a thread for each core takes longer than all the rest
    from hpcevo.cluster.submissions import slurm_state
    from hpcevo.execute.watch.notes import Notes, describe_slow_runs
    from hpcevo.store import Layout, Reader
    from hpcevo.store.status import read_status

    layout = Layout.around(directory)
    with layout.explaining("read"):
        slurm = slurm_state(layout.directory)
        facts: dict[str, Any] = {"state": "not started"}
        lines = [("state", "not started: no runs are stored yet")]
        if layout.holds_sweep() or not (layout.slurm.is_dir() or layout.leases()):
            with Reader(directory, verify=False) as reader:
                status = read_status(reader)
                slow = Notes.read(reader.directory).slow
                facts = vars(status) | {"slow": [vars(run) for run in slow]}
                lines = _lines(status, reader.directory, slurm is not None)
                lines += [("slow", describe_slow_runs(slow))] if slow else []
    if as_json:
        print(json.dumps(facts | {"slurm": slurm}, indent=1))
        return
    for name, text in lines + ([("Slurm", slurm)] if slurm else []):
        print(f"{name:<12} {_printable(text)}")
