"""Keeps other sites' pages away from the studio, which can write files and start commands."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may end on another. Any other name may be an attacker's, pointed here.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    # Vue compiles its templates in the page, hence the two unsafe sources.
    "content-security-policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
        "frame-ancestors 'none'; form-action 'self'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def is_own(headers: Headers) -> bool:
    """Whether a request comes from the studio's page or the address bar."""
    host = headers.get("host", "")
    return (
        bool(_OWN_HOST.fullmatch(host))
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    )


class Guard:
    """ASGI middleware, so that it also covers the page's WebSocket."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or is_own(Headers(scope=scope)):
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = (
                "The studio answers only its own page. Type its address, on 127.0.0.1, in the address bar."
            )
            await PlainTextResponse(refusal, 403)(scope, receive, send)
