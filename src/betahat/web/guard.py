"""Who may ask, and what a browser may do with the answer."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from betahat.language import Voice, msg

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """A check of host, origin and a token in the path. A cookie would reach other users' ports."""

    def __init__(self, app: ASGIApp, token: str, port: int, voice: Voice) -> None:
        self._app, self._token, self._voice = app, token.encode(), voice
        self._hosts = {f"{HOST}:{port}", f"localhost:{port}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if not self._admits(scope):
            refusal = msg("Open the whole address that betahat app printed.")
            app = PlainTextResponse(self._voice.say(refusal), 403)
        await app(scope, receive, send_guarded)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, token = headers.get("host"), scope["path"].removeprefix("/").partition("/")[0]
        return (
            host in self._hosts
            and headers.get("origin") in (None, f"http://{host}")
            and secrets.compare_digest(token.encode(errors="replace"), self._token)
        )
