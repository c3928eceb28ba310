"""Makes a worker obey only its parent and die with it, while the programs that it starts behave as usual."""

import ctypes
import fcntl
import os
import signal

from hpcevo.execute.stopping import SIGNALS, StopRequest, note_signals

_PR_SET_CHILD_SUBREAPER = 36


def detach(lifeline: int) -> StopRequest:
    """Returns where the signals are noted that this process gets.

    The parent starts it with those signals blocked, in a process group of its own, and holds the other end
    of the pipe `lifeline`.
    """
    noted = StopRequest()
    note_signals(SIGNALS, noted)  # programs would inherit SIG_IGN, but they inherit no handler
    for number in SIGNALS:
        signal.siginterrupt(number, False)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)

    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    # When the pipe closes, even by `kill -9`, Linux kills the whole group: the worker and its programs.
    os.set_inheritable(lifeline, False)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    return noted
