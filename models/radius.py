"""The radius that holds the device with a given confidence."""

import math
from typing import NamedTuple

from models.arrays import Floats
from models.compiled import compiled
from models.estimates import EXPECTED_ERROR

FLOOR_M = 3.0  # Errors are fitted as log(error + FLOOR_M): below it they are the survey's own GPS noise.
MIN_GAP = 0.25  # The 90% radius is at least e^0.25 = 1.28 times the median one.


class RadiusRule(NamedTuple):
    """Two linear fits give a window's median and 90% log-error; `steps` places any confidence on that scale."""

    low: Floats  # [signs] the range seen in calibration, beyond which the fits are not trusted
    high: Floats
    weights: Floats  # [2, signs + 1], the intercept last
    confidences: Floats  # rising
    steps: Floats  # about 0 at confidence 0.5, and 1 at 0.9


@compiled
def radius_m(rule: RadiusRule, signs: Floats, confidence: float) -> float:
    median, gap = log_error_scale(rule, signs)
    knots, steps, above = rule.confidences, rule.steps, 1
    while above < len(knots) - 1 and knots[above] < confidence:
        above += 1
    along = (confidence - knots[above - 1]) / (knots[above] - knots[above - 1])
    step = steps[above - 1] + along * (steps[above] - steps[above - 1])
    return float(max(math.exp(median + gap * step) - FLOOR_M, 1.0))


@compiled
def log_error_scale(rule: RadiusRule, signs: Floats) -> tuple[float, float]:
    # The fits only correct the expected error, so a window vaguer than any in calibration still gets a wider radius.
    expected = max(signs[EXPECTED_ERROR], rule.low[EXPECTED_ERROR])
    median, upper = expected + rule.weights[0, -1], expected + rule.weights[1, -1]
    for index in range(len(signs)):
        sign = min(max(signs[index], rule.low[index]), rule.high[index])
        median += rule.weights[0, index] * sign
        upper += rule.weights[1, index] * sign
    return median, max(upper - median, MIN_GAP)
