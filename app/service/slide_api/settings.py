"""The options of `foreslide serve` that concern slides. Each field is a flag and a variable."""

from pathlib import Path

from pydantic import BaseModel, Field


class SlideSettings(BaseModel):
    paths: list[str] = Field(
        [],
        repr=False,  # An address can hold a password or a signature.
        description="Slides, folders, or addresses such as s3://bucket/folder. "
        "With none, a synthetic slide.",
    )
    allow_link_target: list[Path] = Field(
        [], description="A folder that links may lead into, but which is not listed itself."
    )
    show_labels: bool = Field(
        False, description="Serve slides' label and macro images, which can identify a patient."
    )
    show_properties: bool = Field(
        False, description="Serve the scanner's own properties, which can identify a patient."
    )
    cache_mb: int = Field(512, ge=1, description="Memory for cached tiles, in MB, in all.")
    cache_dir: Path | None = Field(
        None, description="A folder for encoded tiles and for copies of remote slides."
    )
    cache_disk_mb: int = Field(2000, ge=0, description="Room for tiles in --cache-dir, in MB.")
    copies_mb: int = Field(
        20_000, ge=0, description="Room for remote slides that need a local copy, in MB."
    )
