"""The options of `foreslide serve` that concern annotations."""

from pathlib import Path

from pydantic import BaseModel, Field


class AnnotationSettings(BaseModel):
    data: Path | None = Field(
        None,
        description="The folder in which annotations are kept. By default the user's own data "
        "folder, such as ~/.local/share/foreslide.",
    )
    read_only: bool = Field(False, description="Show annotations, but let nobody change them.")
