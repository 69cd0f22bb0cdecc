import socket

_given: set[int] = set()


def free_port() -> int:
    """Never the same twice, since one that was given may not be in use yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port: int = probe.getsockname()[1]
        if port not in _given:
            _given.add(port)
            return port
