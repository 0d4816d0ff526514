"""What the evaluation's tables call its sets of births, its protocols and its models."""

# Sets of births: the column `data`.
TEST = "cross-validation"
VALIDATION = "validation"
EXTERNAL = "external"
CAESAREANS = "caesareans"

# Protocols.
PREPROCESSED = "paper's preprocessing"
AS_CHARTED = "as charted"

# Models. The numbers are the paper's.
TIME_ONLY = "GP time only (1)"
POLYNOMIAL = "polynomial"
MIXED_EFFECTS = "mixed effects (2)"
DILATION_ONLY = "GP dilation (3)"
STATION_ONLY = "GP station (4)"
STANDARD = "GP dilation+station (5p)"
ADAPTED = "GP adapted (5b)"
DEFAULT = "default"
POPULATION = "population"

BASELINES = (TIME_ONLY, POLYNOMIAL, MIXED_EFFECTS, DILATION_ONLY, STATION_ONLY)
COMPARED_MODELS = (*BASELINES, STANDARD, ADAPTED, DEFAULT)
WITH_CURVES = (DEFAULT, STANDARD, ADAPTED)  # the methods of `fit`

# For each output, the model that each one is tested against: the paper's pairs, and then the default's.
RIVALS = {
    "dilation": {
        POLYNOMIAL: TIME_ONLY,
        MIXED_EFFECTS: TIME_ONLY,
        DILATION_ONLY: MIXED_EFFECTS,
        STANDARD: DILATION_ONLY,
        ADAPTED: STANDARD,
        DEFAULT: ADAPTED,
    },
    "station": {STANDARD: STATION_ONLY, ADAPTED: STANDARD, DEFAULT: ADAPTED},
}
