"""The headers that tell a browser what our pages may load, and who may load from us."""

import base64
import hashlib
from collections.abc import Sequence

from starlette.types import ASGIApp, Message, Receive, Scope, Send


def policy_hash(source: str) -> str:
    """Name an inline script or style as a content security policy does."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def frame_rule(other_origins: Sequence[str]) -> str:
    """Let our own pages, and the origins that are allowed by name, put ours in a frame."""
    return " ".join(["frame-ancestors 'self'", *(each for each in other_origins if each != "*")])


class SecurityHeaders:
    def __init__(self, app: ASGIApp, other_origins: Sequence[str]) -> None:
        self._app = app
        self._always = [(b"x-content-type-options", b"nosniff")]
        if not other_origins:
            # Without it any site could show our tiles in an <img>, and learn which slides exist.
            self._always.append((b"cross-origin-resource-policy", b"same-origin"))
        policy = (
            "default-src 'none'; script-src 'self'; style-src 'self'; "
            "img-src 'self' blob: data:; connect-src 'self' blob:; worker-src 'self' blob:; "
            f"font-src 'self'; base-uri 'none'; form-action 'self'; {frame_rule(other_origins)}"
        )
        self._for_documents = [
            *self._always,
            (b"content-security-policy", policy.encode()),
            (b"referrer-policy", b"same-origin"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message.get("headers", [])
                given = dict(headers)
                # A tile runs nothing, and the policy would add 2% to its size.
                is_tile = given.get(b"content-type") == b"image/jpeg"
                needs_policy = not is_tile and b"content-security-policy" not in given
                added = self._for_documents if needs_policy else self._always
                message["headers"] = [*headers, *added]
            await send(message)

        await self._app(scope, receive, send_with_headers if scope["type"] == "http" else send)
