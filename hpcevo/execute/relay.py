"""What every rank but the first does: pass batches to its workers, and their reports to the master."""

from hpcevo.core.errors import InputError
from hpcevo.execute.ending import Ending
from hpcevo.execute.messages import Abandon, Assignment, Begin, Broken, HandBack, Stop, Stopped
from hpcevo.execute.ranks import Ranks
from hpcevo.execute.stopping import StopRequest
from hpcevo.execute.workers.pool import Pool


def relay(ranks: Ranks, pool: Pool, stop: StopRequest) -> Ending | InputError:
    """Serve until the master says how the sweep ended."""
    signalled = stopping = False
    while True:
        try:
            for message in ranks.receive():
                if isinstance(message, Assignment | HandBack | Abandon):
                    pool.obey(message)
                elif isinstance(message, Begin):
                    ranks.broadcast(None).start_workers(ranks, pool)
                elif isinstance(message, Stop):
                    stopping = True
                    pool.stop()
                else:
                    return message
            if stop.signal and not signalled:
                signalled = True
                ranks.send(0, Stop(stop.signal))
            if stopping and not len(pool):
                stopping = False
                ranks.send(0, Stopped())
            for report in pool.poll(ranks.pause()):
                ranks.send(0, report)
        except InputError as error:
            ranks.send(0, Broken(str(error)))
