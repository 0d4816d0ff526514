"""The paper's Table 1: the parameters of its mixed-effects model, fitted to the whole cohort."""

from collections.abc import Sequence
from math import erfc, isnan, sqrt

from cervikit.labor.evaluation.rows import EffectRow
from cervikit.labor.evaluation.selection import CANDIDATES
from cervikit.labor.models.baselines import Estimate, MixedEffects, fixed_effects_for
from cervikit.labor.models.design import Design
from cervikit.labor.models.features import FEATURES, LAST_FINDINGS

FIXED = "fixed effect"
VARIANCE = "variance"
_TERMS = {feature: f"previous {name}" if feature in LAST_FINDINGS else name for name, feature in CANDIDATES.items()}


def effect_rows(prepared: Design, predictors: Sequence[str]) -> list[EffectRow]:
    """From exams after the paper's preprocessing. A predictor that never varies, or is never known, has no estimate."""
    features = fixed_effects_for(predictors)
    model = MixedEffects.fit(prepared, features)
    intercept, *slopes = model.coefficients()
    estimates = {FEATURES[column]: slope for column, slope in zip(model.standardiser.columns, slopes, strict=True)}
    error = None if isnan(model.birth_variance_error) else model.birth_variance_error
    return [
        _fixed("intercept", intercept),
        *(_fixed(_TERMS[feature], estimates.get(feature)) for feature in features),
        EffectRow(kind=VARIANCE, term="between births", estimate=model.birth_variance, standard_error=error),
        EffectRow(kind=VARIANCE, term="noise", estimate=model.noise_variance),
    ]


def _fixed(term: str, estimate: Estimate | None) -> EffectRow:
    if estimate is None:
        return EffectRow(kind=FIXED, term=term)
    value, error = estimate
    two_sided_p = erfc(abs(value / error) / sqrt(2))
    return EffectRow(kind=FIXED, term=term, estimate=value, standard_error=error, p=two_sided_p)
