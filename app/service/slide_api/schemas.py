"""The JSON that the slide routes send."""

from pydantic import BaseModel, Field


class SlideSummary(BaseModel):
    id: str = Field(description="The same after a restart and on every replica.")
    name: str = Field(description="The slide's path below the served folder.")
    dzi: str = Field(description="The URL of its Deep Zoom descriptor.")
    thumbnail: str = Field(description="The URL of a JPEG of at most 256 pixels a side.")
    synthetic: bool = Field(description="Whether it is the computer-drawn built-in slide.")


class SlideList(BaseModel):
    total: int = Field(description="How many slides match, on all pages.")
    scanning: bool = Field(description="The folders are still being listed; ask again for more.")
    slides: list[SlideSummary]


class ChannelDetail(BaseModel):
    index: int
    name: str
    color: str = Field(examples=["#0000ff"])
    low: float = Field(description="The intensity that automatic contrast shows as black.")
    high: float = Field(description="The intensity that it shows in full colour.")
    minimum: float = Field(description="The lower end for a slider.")
    maximum: float = Field(description="The upper end for a slider.")
    visible: bool = Field(description="Whether tiles show it when no channels are asked for.")


class SlideDetail(SlideSummary):
    format: str = Field(examples=["aperio"])
    width: int
    height: int
    tile_size: int
    microns_per_pixel: float | None = Field(description="Null if unknown or implausible.")
    magnification: float | None = Field(description="The objective's; null if not recorded.")
    background: str = Field(description="The colour of unscanned areas.", examples=["#ffffff"])
    channels: list[ChannelDetail] = Field(description="Empty for a colour slide.")


class SlideProblem(BaseModel):
    code: str = Field(examples=["unreadable_slide"])
    detail: str
