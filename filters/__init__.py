"""Cursor prediction as a library, with no server: load a model, and feed samples to a predictor."""

from .cursor.predictor import Displacement, Predictor, Sample
from .model import Model, ModelError, load_model

__all__ = ["Displacement", "Model", "ModelError", "Predictor", "Sample", "load_model"]
