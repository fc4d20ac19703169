"""Lets only the holder of the printed link reach the UI, since every user of a machine can reach its loopback."""

import secrets
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TOKEN = "token"
REFUSAL = "Open the whole link that `stackstudy ui` printed. Its token is new each time the command starts.\n"


@dataclass(frozen=True)
class TokenGuard:
    """Takes the token from the link, from the cookie that the link sets, or from MLflow's client."""

    site: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        cookie = f"stackstudy-{scope['server'][1]}"  # a browser keeps one set of cookies for all the ports of a host

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                jar = Response()
                jar.set_cookie(cookie, self.token, httponly=True, samesite="lax")
                message["headers"] = [*message["headers"], (b"set-cookie", jar.headers["set-cookie"].encode())]
            await send(message)

        if self._matches(request.query_params.get(TOKEN, "")):
            await self.site(scope, receive, send_with_cookie)
        elif self._matches(request.headers.get("authorization", "").removeprefix("Bearer ")) or (
            self._matches(request.cookies.get(cookie, "")) and not _is_from_another_page(request)
        ):
            await self.site(scope, receive, send)
        else:
            await PlainTextResponse(REFUSAL, 403)(scope, receive, send)

    def _matches(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), self.token.encode())


def _is_from_another_page(request: Request) -> bool:
    """A browser sends the cookie for a page on any port of this machine, and MLflow trusts all such pages."""
    own = f"http://{request.headers.get('host')}"
    return request.headers.get("origin", own) != own
