"""What each slot means in the arrays that pass between the stages of `sir`.

`track.py` measures an *observation* of the cursor. The particle filter turns it into a *summary* of
its particles. The read-out network takes that summary, and a *context* from `context.py`. A stored
read-out was trained on this meaning and order, so changing them needs a new model format, with the
old one kept.
"""

import numpy as np

# An observation: what the track tells the particles.
ELAPSED_S = 0  # Since the previous observation.
LATE_S = 1  # The time from the end of this observation to the sample.
DETAIL = 2  # 1 if events come often enough to measure each part (see PART_EDGES) separately.
TURN = 3  # 1 - cos of the change of heading.
AFRESH = 4  # 1 after a rest, when every particle is drawn anew.
DISTANCES = 5  # From here on: the pixels covered in each part of the elapsed time.
PART_EDGES = np.array([0, 1 / 3, 2 / 3, 5 / 6, 1])
"""The elapsed time is split into parts at these fractions of it. The latest parts say most about
the future, so they are shortest."""
PARTS = len(PART_EDGES) - 1
OBSERVATION_SIZE = DISTANCES + PARTS

# A particle: the seven stroke parameters, with t0 counted from the end of the last observation.
SIZE_VARIANCE = 7  # Then the variance of its log size, the term common to log D1 and log D2.
PARTICLE_SIZE = 8

# A summary: what the particles tell the read-out.
AHEAD_S = np.array([0.05, 0.1, 0.2, 0.3, 0.5, 4.0])
"""The times ahead for which distance is estimated. The last is long enough for any stroke."""
MEAN_PX = 0  # From here on: the expected distance to each of AHEAD_S.
SPREAD = MEAN_PX + len(AHEAD_S)  # From here on: the relative spread of that distance.
# Then the weight of the newborn particles, and the observation's log likelihood; the particles'
# mean age (as a logarithm), log D1, µ1, log σ1 and share of D1 covered; and the person's µ offset.
NEWBORN, EVIDENCE, LOG_AGE, LOG_SIZE, LOG_DELAY, LOG_WIDTH, PHASE, TEMPO = range(
    SPREAD + len(AHEAD_S), SPREAD + len(AHEAD_S) + 8
)
SUMMARY_SIZE = TEMPO + 1

# A context: the read-out's other inputs. First come scalars, then each vector's component along the
# heading, and then each one's component across it.
LAGS_MS = np.array([0, 17, 33, 50, 67, 100, 133, 167, 200, 267, 333, 400, 500, 700, 1000, 2000.0])
"""The recent path is described by its displacements between these times before the last move."""
_SCALARS = ["motion"] * 4 + ["button"] * 3 + ["person"] * 5
_VECTORS = ["path"] * (len(LAGS_MS) - 1) + ["place"] * 2 + ["button"] * 3
CONTEXT_TOPICS = (*_SCALARS, *_VECTORS, *_VECTORS, "motion")
ALONG = len(_SCALARS)
ACROSS = ALONG + len(_VECTORS)
MIRRORED = len(CONTEXT_TOPICS) - ACROSS
"""The last this many values change sign when the movement is mirrored."""

# For each horizon, the read-out gives the move along the heading, the move across it, and r90.
READOUT_INPUTS = SUMMARY_SIZE + len(CONTEXT_TOPICS)
HORIZONS_MS = np.array([50, 100, 200, 300, 500, 800, 1300, 2000.0])
READOUT_OUTPUTS = 3 * len(HORIZONS_MS)
WILD_ERROR_UNITS = 2.0
"""Learning caps each error at this many of the read-out's units (Huber's loss), since sudden jumps
cannot be foreseen. `Perception.scales` gives the unit in pixels."""
