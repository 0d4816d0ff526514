"""GPflow's side of speed.py. It needs its own environment: gpflow 2.11, tensorflow 2.18 and NumPy 1."""

import json
import sys
import time

import gpflow
import numpy as np
import tensorflow as tf

data = np.load(sys.argv[1])
inputs = data["inputs"]
findings = data["findings"]
test = data["test"]
started = time.perf_counter()
ones = np.ones(inputs.shape[1])
centre = findings.mean(axis=0)
scale = findings.std(axis=0)
# The two outputs share one kernel, which is half the rows of a coregionalised one and so favours GPflow.
kernel = (
    gpflow.kernels.RBF(lengthscales=2 * ones)
    + gpflow.kernels.Matern32(lengthscales=2 * ones)
    + gpflow.kernels.Linear(0.1 * ones)
)
inducing = inputs[np.random.default_rng(0).permutation(len(inputs))[:128]]
model = gpflow.models.SGPR((inputs, (findings - centre) / scale), kernel, inducing, noise_variance=0.3)
gpflow.optimizers.Scipy().minimize(model.training_loss, model.trainable_variables, options={"maxiter": 30})
posterior = model.posterior()
fit_s = time.perf_counter() - started

predict = tf.function(posterior.predict_f, input_signature=[tf.TensorSpec([None, inputs.shape[1]], tf.float64)])
errors = predict(test)[0].numpy() * scale + centre - data["truth"]
times = []
for row in test[:2000]:
    started = time.perf_counter()
    for mean_or_variance in predict(row[None]):
        mean_or_variance.numpy()
    times.append(time.perf_counter() - started)
print(
    json.dumps(
        {
            "fit_s": fit_s,
            "rmse": np.sqrt((errors**2).mean(axis=0)).round(3).tolist(),
            "exam_ms": 1000 * np.median(times),
        }
    )
)
