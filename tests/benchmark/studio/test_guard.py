"""The studio's server answers this machine's own page, and nothing else."""

from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest


def status_of(server, path, **headers):
    with closing(HTTPConnection(urlsplit(server.url).netloc, timeout=60)) as connection:
        connection.request(
            "GET", path, headers={key.replace("_", "-"): text for key, text in headers.items()}
        )
        return connection.getresponse().status


def test_other_sites_are_refused(server):
    assert status_of(server, "/") == 200
    assert status_of(server, "/", Host="other.example") == 403
    assert status_of(server, "/", Sec_Fetch_Site="cross-site") == 403
    socket = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    upgrade["Sec_WebSocket_Key"] = "A" * 22 + "=="
    assert status_of(server, socket, Origin=server.url.rstrip("/"), **upgrade) == 101
    assert status_of(server, socket, Origin="http://other.example", **upgrade) == 403


@pytest.mark.parametrize(
    "path",
    ["/mine.py", "/pictures/mine.py", "/pictures/..%2Fmine.py", "/reports/any/mine.py", "/openapi.json"],
)
def test_it_serves_no_files(server, path):
    assert status_of(server, path) == 404


def test_it_listens_on_this_machine_alone(server):
    status_of(server, "/")
    sockets = psutil.Process(server.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
