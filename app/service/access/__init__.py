"""Who may use the service, and what they may see."""

from starlette.types import Scope

from ...principal import ANYONE, Principal

PRINCIPAL = "foreslide.principal"
"""The key under which the access checks leave their verdict in a request's ASGI scope."""


def principal_of(scope: Scope) -> Principal:
    principal: Principal = scope.get(PRINCIPAL, ANYONE)
    return principal
