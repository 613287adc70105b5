"""Cursor prediction as a library: numbers in, numbers out."""

from .cursor.predictor import Displacement, Predictor, Sample
from .model import Model, ModelError, load_model

__all__ = ["Displacement", "Model", "ModelError", "Predictor", "Sample", "load_model"]
