"""Forecasting where a viewer's view will go, from the cursor and the person's habits."""
