"""GPflow's side of speed.py. It needs its own environment: gpflow 2.11, tensorflow 2.18 and NumPy 1.

python labor_gpflow.py DESIGN.npz {usual,helped,helped-xla}

`usual` is SGPR as GPflow's manual fits it: on every exam, with inducing points that move. `helped` gets what cervikit
gives itself: its inducing points, held fixed, and a sample of 8,000 exams for fitting the kernel. `helped-xla` also
compiles the loss with XLA. None has a neural mean or a coregionalisation to fit, which favours GPflow.
"""

import json
import sys
import time

import gpflow
import numpy as np
import tensorflow as tf

ITERATIONS = 30
SAMPLE = 8000

data = np.load(sys.argv[1])
way = sys.argv[2]
inputs = data["inputs"]
test = data["test"]
centre = data["findings"].mean(axis=0)
scale = data["findings"].std(axis=0)
findings = (data["findings"] - centre) / scale

started = time.perf_counter()
cpu_started = time.process_time()
ones = np.ones(inputs.shape[1])
kernel = (
    gpflow.kernels.RBF(lengthscales=2 * ones)
    + gpflow.kernels.Matern32(lengthscales=2 * ones)
    + gpflow.kernels.Linear(0.1 * ones)
)
rows = np.random.default_rng(0).permutation(len(inputs))[: None if way == "usual" else SAMPLE]
model = gpflow.models.SGPR((inputs[rows], findings[rows]), kernel, data["inducing_points"], noise_variance=0.3)
gpflow.set_trainable(model.inducing_variable, way == "usual")
gpflow.optimizers.Scipy().minimize(
    model.training_loss,
    model.trainable_variables,
    options={"maxiter": ITERATIONS},
    tf_fun_args={"jit_compile": way == "helped-xla"},
)
whole = gpflow.models.SGPR((inputs, findings), kernel, model.inducing_variable, likelihood=model.likelihood)
posterior = whole.posterior()
fit_s = time.perf_counter() - started
fit_cpu_s = time.process_time() - cpu_started

errors = posterior.predict_f(test)[0].numpy() * scale + centre - data["truth"]
one_exam = tf.TensorSpec([1, inputs.shape[1]], tf.float64)
predict = tf.function(posterior.predict_f, input_signature=[one_exam], jit_compile=way == "helped-xla")
times = []
for row in test[:2000]:
    started = time.perf_counter()
    for mean_or_variance in predict(row[None]):
        mean_or_variance.numpy()
    times.append(time.perf_counter() - started)
figures = {
    "fit_s": round(fit_s, 2),
    "fit_cpu_s": round(fit_cpu_s, 2),
    "rmse": np.sqrt((errors**2).mean(axis=0)).round(3).tolist(),
    "exam_ms": round(1000 * np.median(times), 3),
}
print(json.dumps(figures))
