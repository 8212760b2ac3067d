"""Fit the radius to the errors made on tracks that were not trained on."""

import numpy as np
from scipy.special import ndtri
from sklearn.linear_model import QuantileRegressor

from models.arrays import Floats
from models.estimates import EXPECTED_ERROR, estimate
from models.localizers import Scores
from models.radius import FLOOR_M, RadiusRule, log_error_scale

CONFIDENCES = np.array([0.01, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.999])
MAX_TRIALS = 3000
MARGIN = 0.15  # Queries come later than every track, and err more: aim at 91.5% when asked for 90%.


def calibrate(trials: list[tuple[Scores, Floats]]) -> RadiusRule:
    trials = trials[:: -(-len(trials) // MAX_TRIALS)]
    positions, signs = map(np.array, zip(*(estimate(scores) for scores, _ in trials), strict=True))
    log_error = np.log(np.hypot(*(positions - [truth for _, truth in trials]).T) + FLOOR_M)

    scale = signs.std(axis=0) + 1e-3
    penalty = 0.003 + 3 / len(trials)  # Few trials support few weights.
    excess = log_error - signs[:, EXPECTED_ERROR]
    fits = [QuantileRegressor(quantile=share, alpha=penalty).fit(signs / scale, excess) for share in (0.5, 0.9)]
    weights = np.array([[*fit.coef_ / scale, fit.intercept_] for fit in fits])
    rule = RadiusRule(signs.min(axis=0), signs.max(axis=0), weights, CONFIDENCES, CONFIDENCES)

    median, gap = np.array([log_error_scale(rule, row) for row in signs]).T
    steps = np.quantile((log_error - median) / gap, CONFIDENCES + MARGIN * (1 - CONFIDENCES))
    # A few tracks show too little of the far tail, so it is never taken to be lighter than a log-normal's.
    lognormal = np.interp(0.9, CONFIDENCES, steps) * ndtri(CONFIDENCES) / ndtri(0.9)
    return rule._replace(steps=np.where(CONFIDENCES > 0.9, np.maximum(steps, lognormal), steps))
