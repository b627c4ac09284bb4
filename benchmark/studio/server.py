"""Serves the studio's page, the pictures on it, and the reports of the commands that it ran."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from nicegui import app, ui

from ..serving import HOST, listen, open_browser
from .guard import Guard
from .session import Session
from .views.outcome import REPORTS
from .views.page import Page
from .views.pane import PICTURES

_USUAL_PORT = 8080
# They may show patients, so they stay out of the browser's cache on disk.
_UNCACHED = {"cache-control": "no-store"}


def serve(session: Session, port: int | None, browser: bool) -> None:
    """Until interrupted."""
    listening = listen(port, _USUAL_PORT)  # Before it is announced, and so that no other studio takes it.
    port = listening.getsockname()[1]
    server = FastAPI(openapi_url=None)
    server.add_middleware(Guard)

    @server.get("/pictures/{name}")
    async def picture(name: str) -> Response:
        if content := PICTURES.get(name):
            return Response(content, media_type="image/png", headers=_UNCACHED)
        return Response(status_code=404)

    @server.get("/reports/{name}/{link:path}")
    def report(name: str, link: str) -> Response:
        if name in REPORTS and (path := _linked(REPORTS[name], link)):
            return FileResponse(path, headers=_UNCACHED)
        return Response("That file is no part of a report, or has been moved.", 404)

    @ui.page("/")
    def page() -> None:
        Page(session)

    @app.on_startup
    def announce() -> None:
        print(f"The studio is at http://{HOST}:{port}/\nCtrl-C stops it.", flush=True)
        if browser:
            open_browser(f"http://{HOST}:{port}/")

    app.on_shutdown(session.close)
    ui.run_with(
        server,
        title="fundusbench studio",
        favicon="👁",
        dark=True,
        reconnect_timeout=60,  # A full-size phantom can hold the interpreter for seconds.
        gzip_middleware_factory=None,
        tailwind=False,
        show_welcome_message=False,
    )
    config = uvicorn.Config(server, HOST, port, log_level="warning", timeout_graceful_shutdown=1)
    with listening, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listening])


def _linked(report: Path, link: str) -> Path | None:
    """The report itself, or a file in its folder that it links to, such as a figure."""
    if not report.is_file() or (link and f'href="{quote(link)}"'.encode() not in report.read_bytes()):
        return None
    path = (report.parent / link).resolve() if link else report.resolve()
    return path if path.is_file() and path.is_relative_to(report.parent.resolve()) else None
