"""The viewer's part of the protocol: its view in a sample, and where that may go in the reply."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ...filters.cursor.predictor import Sample
from ...filters.view import geometry
from ...filters.view.forecast import ViewForecaster
from ...filters.view.geometry import Gesture, Move

__all__ = ["Forecast", "Gesture", "View", "ViewForecast", "ViewMove", "forecast_view"]

Forecast = dict[str, list[Move]]
"""A `ViewForecast` as plain data, which is quicker to make than the model."""


class View(BaseModel):
    """What the viewer will show once its animation has settled."""

    model_config = ConfigDict(allow_inf_nan=False, strict=True)

    x: float = Field(ge=-1e10, le=1e10, description="The centre, in image pixels.")
    y: float = Field(ge=-1e10, le=1e10, description="The centre, in image pixels.")
    zoom: float = Field(ge=1e-9, le=1e6, description="CSS pixels per image pixel.")
    width: float = Field(ge=1, le=1e6, description="In CSS pixels.")
    height: float = Field(ge=1, le=1e6, description="In CSS pixels.")
    rotation: float = Field(default=0, ge=-1e6, le=1e6, description="Degrees clockwise.")
    flip: bool = Field(default=False, description="Mirrored left to right, after the rotation.")


class ViewMove(BaseModel):
    """One way that the view may go from the sample's view, in CSS pixels on the screen."""

    chance: float = Field(description="The chance that this move is made soon.")
    dx: float = Field(description="The median displacement of the view's centre.")
    dy: float = Field(description="The median displacement of the view's centre.")
    spread: float = Field(description="The s.d. of its direction in radians; 3 is any direction.")
    stretch: float = Field(
        description="The s.d. of the logarithm of its length, which for a zoom is in octaves."
    )
    zoom: float = Field(description="The factor by which the zoom changes.")
    ms: float | None = Field(default=None, description="How long a pan of that length takes.")
    about: Literal["cursor", "centre"] | None = Field(
        default=None, description="The point that a zoom keeps still."
    )


class ViewForecast(BaseModel):
    """Where the view may go: to the end of a navigator drag, or in the next pan or zoom."""

    moves: list[ViewMove] = Field(description="They do not exclude each other.")


def forecast_view(
    forecaster: ViewForecaster, sample: Sample, gesture: Gesture | None, view: View
) -> Forecast:
    """Give a reply's `view`. A sample with no gesture is a canvas drag if a button is held."""
    moves = forecaster.forecast(
        sample,
        gesture or ("canvas" if sample.buttons else "hover"),
        geometry.View(view.x, view.y, view.zoom, view.width, view.height, view.rotation, view.flip),
    )
    return {"moves": moves}
