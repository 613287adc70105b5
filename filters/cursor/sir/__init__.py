"""The SIR (sampling, importance weighting, resampling) particle filters that predict the cursor.

`predictor.py` is `sir`, the one that is served. `classic.py` is `sir-classic`, the thesis's.
"""
