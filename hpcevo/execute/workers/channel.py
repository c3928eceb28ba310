"""Pickled messages over the socket between a worker and its parent."""

import pickle
import socket
import struct
from typing import Any

_LENGTH = struct.Struct("Q")


class Channel:
    """Unlike multiprocessing's connections, it never waits for the rest of a message that has begun."""

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self._buffer = bytearray()
        self.descriptors: list[int] = []
        """Those that came with the messages, which the receiver must close."""

    def send(self, message: Any, descriptor: int | None = None) -> None:
        pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        data = _LENGTH.pack(len(pickled)) + pickled
        if descriptor is not None:
            # Unlike this, socket.send_fds drops its flags.
            rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", descriptor))
            data = data[self.socket.sendmsg([data[:1]], [rights], socket.MSG_NOSIGNAL) :]
        self.socket.sendall(data, socket.MSG_NOSIGNAL)

    def receive(self) -> list[Any]:
        """Read once, and return the messages that this completes. Raises EOFError if the peer is gone."""
        try:
            data, descriptors, _, _ = socket.recv_fds(self.socket, 120_000, 1)
        except ConnectionError:
            raise EOFError from None
        if not data:
            raise EOFError
        self.descriptors += descriptors
        self._buffer += data
        messages = []
        while len(self._buffer) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._buffer)[0]
            if len(self._buffer) < end:
                break
            messages.append(pickle.loads(memoryview(self._buffer)[_LENGTH.size : end]))
            del self._buffer[:end]
        return messages
