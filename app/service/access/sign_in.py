"""The sign-in page, which asks for the token, and the cookie that a browser gets for it."""

import hmac
import html
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from starlette.responses import HTMLResponse, Response

from ..headers import frame_rule, policy_hash


class Cookie(NamedTuple):
    """Derived from the token alone, so that every replica accepts it and none keeps any state."""

    name: str
    value: str

    @classmethod
    def for_token(cls, token: str) -> Self:
        digest = hmac.new(token.encode(), b"foreslide cookie", "sha256").hexdigest()
        # Cookies ignore ports, so two services on one machine need two names.
        return cls(f"foreslide-{digest[:8]}", digest[8:])


def sign_in_page(
    base: str, notice: str, other_origins: Sequence[str], headers: Mapping[str, str]
) -> Response:
    """`base` is the viewer's path. With a `notice`, the page shows that instead of the form."""
    template, policy = _template_and_policy()
    fields = {"base": base, "notice": notice}
    page = re.sub(r"\{\{(\w+)\}\}", lambda field: html.escape(fields[field[1]]), template)
    ours = {
        "Content-Security-Policy": f"{policy}; {frame_rule(other_origins)}",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(page, 401, {**headers, **ours})


@cache
def _template_and_policy() -> tuple[str, str]:
    """The form is one file, since every other is behind the token."""
    page = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    inline = dict(re.findall(r"<(style|script)>(.*?)</\1>", page, re.DOTALL))
    return page, (
        f"default-src 'none'; script-src {policy_hash(inline['script'])}; "
        f"style-src {policy_hash(inline['style'])}; img-src data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'"
    )
