"""Predicting the cursor: the stroke model, its prior, the particle filters and their rivals."""
