"""The labor models, in NumPy: fitting and predicting share the code, and neither needs torch.

    features, design, standardiser   from a birth's exams to a matrix of numbers
    perceptron, adam                 small neural networks, and their optimiser
    grid, categorical, categorical_fitting
                                     a probability for each value that a chart can show
    kernel, whitening, birth_likelihood, sparse_regression, gaussian_process, process_fitting
                                     the paper's Gaussian process
    baselines                        the paper's mixed-effects and polynomial models
    normal                           a mean and a deviation, which is what the paper's models predict
    forecasters, forecast, scores    those parts put together; intervals and percentiles; their accuracy
    outlook, outlook_design, interval_levels, caesareans, outlook_scores
                                     the hours that remain, and the chance of a caesarean
    training                         fitting each part, and scoring it for the card
    model, card, scope, weights      the model folder

Letters in shapes: N exams, F features, D standardised inputs, K values of the grid, E members of an ensemble,
P outputs of a process, M inducing points, B births and T exams of one birth. A plain 2 is dilation and station;
the outlook uses the same classes with 3.
"""
