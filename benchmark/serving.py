"""What the servers share: a port on this machine alone, and opening the browser on it."""

import os
import socket
import sys
import webbrowser

from fundusbench.core.errors import InputError

HOST = "127.0.0.1"


def free_port(wanted: int | None, usual: int) -> int:
    for port in [wanted] if wanted else [usual, 0]:
        try:
            with socket.create_server((HOST, port)) as probe:
                return int(probe.getsockname()[1])
        except OSError:
            continue
    raise InputError(f"port={wanted} is taken, or not allowed. Name another, or leave the key out.")


def open_browser(url: str) -> None:
    # Without a display, Python would start a text browser in this terminal.
    if sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ:
        webbrowser.open(url)
