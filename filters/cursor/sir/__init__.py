"""The SIR (sampling, importance weighting, resampling) particle filters that predict the cursor.

`predictor.py` holds `sir`, the filter that is served. `classic.py` holds `sir-classic`, the filter
as the thesis describes it. docs/method.md explains both.
"""
