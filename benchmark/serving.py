"""What the servers share: a port on this machine alone, and opening the browser on it."""

import os
import socket
import sys
import webbrowser
from contextlib import suppress

from fundusbench.core.errors import InputError

HOST = "127.0.0.1"


def free_port(wanted: int | None, usual: int) -> int:
    with listen(wanted, usual) as probe:
        return int(probe.getsockname()[1])


def listen(wanted: int | None, usual: int) -> socket.socket:
    """On the `wanted` port, or else on the `usual` one or any that is free."""
    for port in [wanted] if wanted else [usual, 0]:
        with suppress(OSError):
            return socket.create_server((HOST, port))
    raise InputError(f"port={wanted} is taken, or not allowed. Name another, or leave the key out.")


def open_browser(url: str) -> None:
    # Without a display, Python would start a text browser in this terminal.
    if sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ:
        webbrowser.open(url)
