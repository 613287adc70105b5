"""The options of `foreslide serve` that concern slides. Each field is a flag and a variable."""

from pydantic import BaseModel, Field


class SlideSettings(BaseModel):
    paths: list[str] = Field([], description="Slides or folders. With none, a synthetic slide.")
    cache_mb: int = Field(512, ge=1, description="Memory for cached tiles, in MB, in all.")
