"""`foreslide serve`, whose flags are made from the fields of `Settings`."""

import inspect
import os
import re
from typing import Annotated, Any

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from ..service.annotation_api.settings import AnnotationSettings
from ..service.settings import Settings
from ._messages import fail

# A help panel starts at each of these fields.
_PANELS = {
    "paths": "Slides",
    next(iter(AnnotationSettings.model_fields)): "Annotations",
    "host": "Serving",
    "model": "Prediction",
    "token": "Access",
    "max_sample_rate": "Limits",
}
_URL_START = r"[A-Za-z][A-Za-z0-9+.-]*://(?:[^/@]*@)?(?:\[[^]/]*\]|[^/:;]*)(?::\d+(?![^/:;?]))?"
_PATH_OR_URL = re.compile(rf"{_URL_START}[^{os.pathsep}]*|[^{os.pathsep}]+")


def serve(**options: Any) -> None:
    """Serve slides, the viewer and predictions."""
    options["paths"] = options["paths"] or split_paths(os.environ.get("FORESLIDE_PATHS", ""))
    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        fail("\n".join(map(_describe, error.errors())), status=2)

    from ..service.process import StartupError, run

    try:
        run(settings)
    except StartupError as error:
        fail(str(error))


def split_paths(text: str) -> list[str]:
    """Split as in `PATH`, but not at a URL's scheme or port. Several lines are one path each."""
    if "\n" in text.strip():
        return [line.strip() for line in text.splitlines() if line.strip()]
    return _PATH_OR_URL.findall(text.strip("\r\n"))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _describe(error: ErrorDetails) -> str:
    message = error["msg"].removeprefix("Value error, ")
    return f"{_flag(str(error['loc'][0]))}: {message}" if error["loc"] else message


def _parameter(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    variable = f"FORESLIDE_{name.upper()}"
    declaration = (
        typer.Argument(help=f"{field.description} Or set {variable}.", metavar="PATH")
        if name == "paths"
        else typer.Option(
            _flag(name), envvar=variable, help=field.description, rich_help_panel=panel
        )
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if field.default_factory or field.default in ([], "") else field.default,
        annotation=Annotated[field.annotation, declaration],
    )


def _signature() -> inspect.Signature:
    parameters, panel = [], ""
    for name, field in Settings.model_fields.items():
        panel = _PANELS.get(name, panel)
        parameters.append(_parameter(name, field, panel))
    return inspect.Signature(parameters)


serve.__signature__ = _signature()  # type: ignore[attr-defined]
