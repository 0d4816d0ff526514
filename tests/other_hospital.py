"""A second simulator that shares nothing with cervikit's: smooth exponential labors, stalls, half centimetres, gaps."""

import numpy as np


def other_hospital(births, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for birth in range(births):
        induced, pace, level = rng.random() < 0.5, rng.lognormal(-1.9, 0.4), rng.normal(0, 0.7)
        true, hours, count, epidural_at = rng.uniform(1, 5), 0.0, 0, rng.uniform(3, 13)
        frequency = rng.uniform(12, 26)
        while True:
            found = 10 if true >= 10 else min(max(true + rng.normal(0, 0.45), 0), 9.5)
            rows.append(
                {
                    "birth": f"b{birth}",
                    "time": round(hours, 2),
                    "dilation": round(2 * found) / 2 if rng.random() < 0.25 else round(found),
                    "effacement": None if rng.random() < 0.05 else min(round(3 + true + rng.normal()) * 10, 100),
                    "station": None if rng.random() < 0.04 else round(-3 + 0.4 * true + level + rng.normal(0, 0.35)),
                    "contractions": count,
                    "epidural": true > epidural_at,
                    "induced": induced,
                }
            )
            if true >= 10 or hours > 40:
                break
            gap = 0.03 if rng.random() < 0.02 else 0.1 + rng.gamma(2.2, 0.7)
            new = rng.poisson(frequency * gap * rng.lognormal(0, 0.2))
            effect = new / 19 * (0.1 if rng.random() < 0.1 else 1) * (0.8 if induced and true < 6 else 1)
            true, hours, count = min((true + 1) * np.exp(pace * effect) - 1, 10), hours + gap, count + new
    return rows


def boosted_rmse(training, test):
    """The peer: gradient boosting of the change since the last finding, on every feature of the birth's history."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    usable, errors = np.isfinite(training.features).any(axis=0), []
    for index, name in enumerate(("dilation_last", "station_last")):
        change, truth = (part.findings[:, index] - np.nan_to_num(part.column(name)) for part in (training, test))
        peer = HistGradientBoostingRegressor(
            max_iter=500, learning_rate=0.05, max_leaf_nodes=15, early_stopping=True, random_state=0
        )
        peer.fit(training.features[~np.isnan(change)][:, usable], change[~np.isnan(change)])
        errors.append(np.sqrt(np.nanmean((peer.predict(test.features[:, usable]) - truth) ** 2)))
    return np.array(errors)
