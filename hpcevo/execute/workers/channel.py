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

    def send(self, message: Any) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self.socket.sendall(_LENGTH.pack(len(data)) + data, socket.MSG_NOSIGNAL)

    def receive(self) -> list[Any]:
        """Read once, and return the messages that this completes. Raises EOFError if the peer is gone."""
        try:
            data = self.socket.recv(120_000)
        except ConnectionError:
            data = b""
        if not data:
            raise EOFError
        self._buffer += data
        messages = []
        while len(self._buffer) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._buffer)[0]
            if len(self._buffer) < end:
                break
            messages.append(pickle.loads(memoryview(self._buffer)[_LENGTH.size : end]))
            del self._buffer[:end]
        return messages
