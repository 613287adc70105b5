"""Prediction sessions, their messages, and the model that serves them. No web framework is here."""
