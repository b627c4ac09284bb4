"""The 7-20-1 network. scikit-learn trains it, and two matrix products run it."""

import warnings

import numpy as np

from fundusbench.core.archive import Arrays
from fundusbench.core.case import Floats

HIDDEN = 20


def fit_network(features: Floats, vessel: Floats, other: Floats, seed: int) -> Arrays:
    """Learn the share of a segment that is vessel.

    Args:
        features: (segments, 7).
        vessel, other: (segments,) how many of each one's pixels the reference does and does not mark.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-9
    # A segment enters once for each class, weighted by its pixels there, since the scores count pixels.
    weights = np.concatenate([vessel, other])
    used = weights > 0
    inputs = np.tile((features - centre) / spread, (2, 1))[used]
    labels = np.repeat([1, 0], len(features))[used]
    network = MLPClassifier((HIDDEN,), "tanh", solver="lbfgs", alpha=50, max_iter=200, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping there is meant.
        network.fit(inputs, labels, sample_weight=weights[used] / weights[used].mean())
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    return {
        "centre": centre,
        "spread": spread,
        "hidden": hidden,
        "hidden_bias": hidden_bias,
        "output": output[:, 0],
        "output_bias": output_bias,
    }


def classify(network: Arrays, features: Floats) -> Floats:
    """(segments,) the probability that each is a vessel."""
    inputs = (features - network["centre"]) / network["spread"]
    hidden = np.tanh(inputs @ network["hidden"] + network["hidden_bias"])
    return 1 / (1 + np.exp(-(hidden @ network["output"] + network["output_bias"])))
