"""What commands say beside their output."""

from typing import NoReturn

import typer


def tell(message: str) -> None:
    typer.echo(message, err=True)


def fail(message: str, *, status: int = 1) -> NoReturn:
    tell(f"Error: {message}")
    raise typer.Exit(status)
