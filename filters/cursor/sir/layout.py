"""What each slot means in the arrays that pass between the stages of `sir`.

The track makes an observation; the particles turn it into a summary; the read-out takes that and a
context. A stored read-out was trained on this meaning and order, so changing them needs a new model
format, with the old one kept.
"""

import numpy as np

# An observation: what the track tells the particles.
ELAPSED_S = 0  # Since the previous observation.
LATE_S = 1  # How long before the sample this one ends.
DETAIL = 2  # 1 if events come often enough to measure each part apart.
TURN = 3  # 1 - cos of the change of heading.
AFRESH = 4  # 1 after a rest, when every particle is drawn anew.
DISTANCES = 5  # From here on: the pixels covered in each part of the elapsed time.
PART_EDGES = np.array([0, 1 / 3, 2 / 3, 5 / 6, 1])
"""Shares of the elapsed time. The latest parts say most about the future, so they are shortest."""
PARTS = len(PART_EDGES) - 1
OBSERVATION_SIZE = DISTANCES + PARTS

# A particle: the seven stroke parameters, with t0 counted from the end of the last observation...
SIZE_VARIANCE = 7  # ...and how unsure it is of its size, the term common to log D1 and log D2.
PARTICLE_SIZE = 8

# A summary: what the particles tell the read-out.
AHEAD_S = np.array([0.05, 0.1, 0.2, 0.3, 0.5, 4.0])
"""The last is long enough for any stroke to end."""
MEAN_PX = 0  # From here on: the expected distance to each of AHEAD_S.
SPREAD = MEAN_PX + len(AHEAD_S)  # From here on: the relative spread of that distance.
NEWBORN, EVIDENCE, LOG_AGE, LOG_SIZE, LOG_DELAY, LOG_WIDTH, PHASE, TEMPO = range(
    SPREAD + len(AHEAD_S), SPREAD + len(AHEAD_S) + 8
)
SUMMARY_SIZE = TEMPO + 1

# A context: what the read-out knows besides. Vectors lie along, then across, the heading.
LAGS_MS = np.array([0, 17, 33, 50, 67, 100, 133, 167, 200, 267, 333, 400, 500, 700, 1000, 2000.0])
"""The recent path is described by its chords between these times before the newest movement."""
_SCALARS = ["motion"] * 4 + ["button"] * 3 + ["person"] * 5
_VECTORS = ["path"] * (len(LAGS_MS) - 1) + ["place"] * 2 + ["button"] * 3
CONTEXT_TOPICS = (*_SCALARS, *_VECTORS, *_VECTORS, "motion")
ALONG = len(_SCALARS)
ACROSS = ALONG + len(_VECTORS)
MIRRORED = len(CONTEXT_TOPICS) - ACROSS
"""The last this many values change sign in a mirror."""

# The read-out takes a summary and a context, and gives along, across and r90 at these horizons.
READOUT_INPUTS = SUMMARY_SIZE + len(CONTEXT_TOPICS)
HORIZONS_MS = np.array([50, 100, 200, 300, 500, 800, 1300, 2000.0])
READOUT_OUTPUTS = 3 * len(HORIZONS_MS)
WILD_ERROR_UNITS = 2.0
"""In learning, larger errors count as this one (Huber's loss), since jumps cannot be foreseen."""
