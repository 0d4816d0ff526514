"""The paper's study on any cohort: cross-validation, an external test and the choice of predictors."""
