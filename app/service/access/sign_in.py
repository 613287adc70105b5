"""How a browser comes by the token: a form that trades it for a cookie."""

import hmac
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from ..headers import policy_hash


class Cookie(NamedTuple):
    """Derived from the token alone, so that every replica accepts it and none keeps any state."""

    name: str
    value: str

    @classmethod
    def for_token(cls, token: str) -> Self:
        digest = hmac.new(token.encode(), b"foreslide cookie", "sha256").hexdigest()
        # Cookies ignore ports, so two services on one machine need two names.
        return cls(f"foreslide-{digest[:8]}", digest[8:])


def sign_in_router(token: str) -> APIRouter:
    router = APIRouter(tags=["service"])
    cookie = Cookie.for_token(token)

    @router.post("/v1/sign-in", status_code=204)
    async def sign_in(request: Request, response: Response) -> None:
        """Trade the token for a cookie that lasts until the browser closes."""
        response.set_cookie(
            cookie.name,
            cookie.value,
            path=request.scope["root_path"] + "/",
            # The page knows that it is on TLS even where the proxy does not tell us.
            secure=request.headers.get("origin", "").startswith("https:"),
            httponly=True,
            samesite="lax",
        )

    return router


def sign_in_page(status: int, headers: Mapping[str, str]) -> Response:
    page, policy = _page_and_policy()
    return HTMLResponse(
        page, status, {**headers, "Content-Security-Policy": policy, "Cache-Control": "no-store"}
    )


@cache
def _page_and_policy() -> tuple[str, str]:
    """The form is one file, since every other is behind the token."""
    page = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    inline = dict(re.findall(r"<(style|script)>(.*?)</\1>", page, re.DOTALL))
    return page, (
        f"default-src 'none'; script-src {policy_hash(inline['script'])}; "
        f"style-src {policy_hash(inline['style'])}; img-src data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
