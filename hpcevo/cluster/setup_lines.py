"""A profile's `setup`, as lines of a batch script that ends the job if one of them fails."""

import re
from collections.abc import Sequence

# bash also runs the ERR trap for the commands inside a sourced file, where a failure is the file's own
# business. BASH_COMMAND could name one of those, so the line is looked up in the script.
_GUARD = """\
mapfile -t -O 1 hpcevo_script <"$0"
hpcevo_failed() {
    if ((${#BASH_SOURCE[@]} == 2 && BASH_SUBSHELL == 0)); then
        echo "hpcevo: this line of the set-up failed: ${hpcevo_script[$1]}" >&2
        exit 2
    fi
}
trap 'hpcevo_failed $LINENO' ERR"""
# As in eval "$(conda shell.bash hook)". The trap cannot tell its commands from the profile's own, but does
# not run on the left of ||.
_EVALUATES_OUTPUT = re.compile(r'\s*eval\s+"?(\$\(.*\)|`.*`)"?\s*')


def guarded(lines: Sequence[str]) -> list[str]:
    return [_GUARD, *(f"{line} || false" if _EVALUATES_OUTPUT.fullmatch(line) else line for line in lines)]
