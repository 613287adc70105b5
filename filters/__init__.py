"""Cursor prediction as a library: numbers in, numbers out."""

from .model import Model, ModelError, load_model
from .predictor import Displacement, Predictor, Sample

__all__ = ["Displacement", "Model", "ModelError", "Predictor", "Sample", "load_model"]
