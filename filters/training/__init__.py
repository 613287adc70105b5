"""Learning a model from traces. `pipeline` runs the steps in order."""
