"""Temperature scaling: one factor on the log-odds, which changes no verdict."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

_SCALES = (0.01, 100.0)


def best_scale(log_odds: np.ndarray, labels: np.ndarray) -> float:
    """`log_odds` must be of texts that the detector was not trained on."""
    margins = np.where(labels == 1, log_odds, -log_odds)
    # Platt's soft targets keep the factor finite when every verdict is right.
    alike = np.bincount(labels, minlength=2)[labels]
    doubt = 1 / (alike + 2)

    def loss(log_scale: float) -> float:
        scaled = np.exp(log_scale) * margins
        return -float(np.mean((1 - doubt) * log_expit(scaled) + doubt * log_expit(-scaled)))

    low, high = np.log(_SCALES)
    return float(np.exp(minimize_scalar(loss, bounds=(low, high), method="bounded").x))
