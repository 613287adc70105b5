"""Prints a command's progress and errors on standard error, apart from its output."""

from typing import NoReturn

import typer


def tell(message: str) -> None:
    typer.echo(message, err=True)


def fail(message: str, *, status: int = 1) -> NoReturn:
    tell(f"Error: {message}")
    raise typer.Exit(status)
