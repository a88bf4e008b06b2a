"""The service's process. It opens its socket first, so commands can wait there while it starts."""

import fcntl
import os
import socket
import sys
from contextlib import suppress

from chelate.service import memory
from chelate.service.address import Address
from chelate.service.embedded import EmbeddedServer, client_settings

_MOST_LOG_BYTES = 5 << 20


def main() -> None:
    memory.before_imports()
    address = Address(dict(os.environ))
    stamp = address.stamp()
    lock = os.open(address.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return  # Another one is running, starting or stopping.
    with suppress(OSError):
        if address.log.stat().st_size > _MOST_LOG_BYTES:
            os.truncate(address.log, 0)
    with suppress(FileNotFoundError):
        os.unlink(address.socket)
    listener = socket.create_server(address.socket, family=socket.AF_UNIX, backlog=128)
    os.chmod(address.socket, 0o600)
    server = None if address.outside_url else EmbeddedServer(address)
    # Prefect reads its settings as it is imported.
    os.environ.update(client_settings(address) | (server.settings if server else {}))
    from chelate.service.service import Service

    memory.after_imports()
    Service(address, stamp, listener, server).serve()
    sys.stderr.flush()
    os._exit(0)  # Everything is drained, and Prefect's own exit handlers would wait for nothing.


if __name__ == "__main__":
    main()
